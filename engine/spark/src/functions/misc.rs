use super::hash::murmur3;
use super::{Call, Function, def};
use crate::Type;
use crate::kernel::{Body, Kernel, rows};
use crate::typed::Typed;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Mutex, PoisonError};

pub(super) const FUNCTIONS: &[Function] = &[
    def(
        "boolean tinyint smallint int bigint float double decimal string binary date timestamp",
        "value ANY",
        "`CAST(value AS` that type`)`",
        |c| c.cast(c.arg(0), &crate::parser::parse_schema(c.name)?),
    ),
    def("typeof", "value ANY", "The name of its type", |c| Ok(Typed::string(c.ty(0).to_string()))),
    def("current_schema current_database", "", "The current schema", |c| Ok(Typed::string(&c.env.context.schema))),
    def("current_catalog", "", "`spark_catalog`", |_| Ok(Typed::string("spark_catalog"))),
    def("current_user user", "", "`mlv`, as a lake has no accounts", |_| Ok(Typed::string("mlv"))),
    def("version", "", "The Spark version followed, and mlv's own", |_| {
        Ok(Typed::string(concat!("3.5 mlv-", env!("CARGO_PKG_VERSION"))))
    }),
    def("spark_partition_id", "", "0, as there is one machine", |_| Ok(Typed::int(0))),
    def("monotonically_increasing_id", "", "A different number for each row", |c| {
        let next = AtomicI64::new(0);
        Ok(volatile(c, vec![Typed::int(0)], Type::Long, rows!(|_each: i32| next.fetch_add(1, Ordering::Relaxed))))
    }),
    def("uuid", "", "A random UUID", |c| {
        Ok(volatile(c, vec![Typed::int(0)], Type::String, rows!(|_each: i32| uuid::Uuid::new_v4().to_string())))
    }),
    def("rand random randn", "seed INTEGRAL?", "A random number: uniform from 0 to 1, or normal for `randn`", |c| {
        let seed = if c.args.is_empty() { fresh_seed() as i64 } else { c.constant_int(0)?.unwrap_or(0) };
        let (random, draw) =
            (Mutex::new(XorShift::new(seed)), if c.name == "randn" { XorShift::normal } else { XorShift::uniform });
        Ok(volatile(
            c,
            vec![Typed::int(0)],
            Type::Double,
            rows!(|_each: i32| draw(&mut random.lock().unwrap_or_else(PoisonError::into_inner))),
        ))
    }),
];

pub(super) fn fresh_seed() -> u64 {
    uuid::Uuid::new_v4().as_u64_pair().1
}

/// A kernel that gives other values each time, and so is never folded or shared.
pub(super) fn volatile(c: &Call, args: Vec<Typed>, ty: Type, body: impl Body) -> Typed {
    c.note(crate::Construct::Random(c.name));
    Typed::apply(Kernel::new(c.name, fresh_seed().to_string(), body).volatile(), args, ty)
}

/// Spark's generator, so that a seed gives the numbers of Spark's first partition.
struct XorShift {
    state: u64,
    spare_normal: Option<f64>,
}

impl XorShift {
    fn new(seed: i64) -> Self {
        let low = murmur3(&seed.to_be_bytes(), 0x3C07_4A61);
        Self { state: u64::from(murmur3(&seed.to_be_bytes(), low)) << 32 | u64::from(low), spare_normal: None }
    }

    fn bits(&mut self, count: u32) -> u64 {
        self.state ^= self.state << 21;
        self.state ^= self.state >> 35;
        self.state ^= self.state << 4;
        self.state & ((1 << count) - 1)
    }

    fn uniform(&mut self) -> f64 {
        ((self.bits(26) << 27) + self.bits(27)) as f64 / (1u64 << 53) as f64
    }

    /// The polar method, which yields two numbers at a time.
    fn normal(&mut self) -> f64 {
        self.spare_normal.take().unwrap_or_else(|| {
            loop {
                let (x, y) = (2.0 * self.uniform() - 1.0, 2.0 * self.uniform() - 1.0);
                let square = x * x + y * y;
                if square < 1.0 && square > 0.0 {
                    let factor = (-2.0 * libm::log(square) / square).sqrt();
                    self.spare_normal = Some(y * factor);
                    return x * factor;
                }
            }
        })
    }
}
