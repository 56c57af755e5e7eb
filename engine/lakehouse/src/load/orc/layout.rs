//! The parts of ORC's Protocol Buffers messages that a reader needs.

use prost::Message;

#[derive(Clone, Message)]
pub struct Postscript {
    #[prost(uint64, tag = "1")]
    pub footer_length: u64,
    #[prost(uint32, tag = "2")]
    pub compression: u32,
    #[prost(uint64, tag = "3")]
    pub block_size: u64,
}

#[derive(Clone, Message)]
pub struct Footer {
    #[prost(message, repeated, tag = "3")]
    pub stripes: Vec<Stripe>,
    /// A tree in pre-order. A type's position is its column's number.
    #[prost(message, repeated, tag = "4")]
    pub types: Vec<TypeNode>,
}

#[derive(Clone, Message)]
pub struct Stripe {
    #[prost(uint64, tag = "1")]
    pub offset: u64,
    #[prost(uint64, tag = "2")]
    pub index_length: u64,
    #[prost(uint64, tag = "3")]
    pub data_length: u64,
    #[prost(uint64, tag = "4")]
    pub footer_length: u64,
    #[prost(uint64, tag = "5")]
    pub rows: u64,
}

#[derive(Clone, Message)]
pub struct TypeNode {
    #[prost(uint32, tag = "1")]
    pub kind: u32,
    #[prost(uint32, repeated, tag = "2")]
    pub children: Vec<u32>,
    #[prost(string, repeated, tag = "3")]
    pub names: Vec<String>,
    #[prost(uint32, tag = "5")]
    pub precision: u32,
    #[prost(uint32, tag = "6")]
    pub scale: u32,
}

#[derive(Clone, Message)]
pub struct StripeFooter {
    /// In the order that they are stored.
    #[prost(message, repeated, tag = "1")]
    pub streams: Vec<Stream>,
    #[prost(message, repeated, tag = "2")]
    pub encodings: Vec<Encoding>,
    #[prost(string, tag = "3")]
    pub writer_zone: String,
}

#[derive(Clone, Message)]
pub struct Stream {
    #[prost(uint32, tag = "1")]
    pub kind: u32,
    #[prost(uint32, tag = "2")]
    pub column: u32,
    #[prost(uint64, tag = "3")]
    pub length: u64,
}

#[derive(Clone, Message)]
pub struct Encoding {
    /// Direct, dictionary, and then the second version of each.
    #[prost(uint32, tag = "1")]
    pub kind: u32,
    #[prost(uint32, tag = "2")]
    pub dictionary_size: u32,
}
