//! Places the graph's nodes and edges in layers, left to right.
//!
//! A node's layer is its longest path from a source. An edge that passes layers goes through a thin slot in each, which
//! all the edges from one node share. Each layer is then ordered by its neighbours' heights, a few times each way.

use std::collections::HashMap;

pub const NODE_WIDTH: f64 = 196.0;
pub const NODE_HEIGHT: f64 = 92.0;
const STEP: f64 = NODE_WIDTH + 44.0;
const GAP: f64 = 14.0;
const MARGIN: f64 = 12.0;
const SWEEPS: usize = 3;

#[derive(Clone, Default, PartialEq)]
pub struct Layout {
    /// Each with its top left corner.
    pub nodes: Vec<(String, f64, f64)>,
    /// The source, the view, and the SVG path.
    pub edges: Vec<(String, String, String)>,
    pub width: f64,
    pub height: f64,
}

/// A node, or a place for an edge to pass.
#[derive(Default)]
struct Slot {
    layer: usize,
    height: f64,
    middle: f64,
    /// In the layer before, and in the one after.
    neighbours: [Vec<usize>; 2],
}

/// An edge that closes a cycle, as folded schemas can make, does not count.
fn layers_of(sources: &[Vec<usize>]) -> Vec<usize> {
    fn depth(node: usize, sources: &[Vec<usize>], depths: &mut [Option<usize>]) -> usize {
        if depths[node].is_none() {
            depths[node] = Some(0);
            depths[node] = sources[node].iter().map(|source| depth(*source, sources, depths) + 1).max().or(Some(0));
        }
        depths[node].unwrap_or(0)
    }
    let mut depths = vec![None; sources.len()];
    let mut layers: Vec<usize> = (0..sources.len()).map(|node| depth(node, sources, &mut depths)).collect();
    // A table stands just before the first view that reads it.
    let mut first_reader = vec![usize::MAX; sources.len()];
    for (view, source) in
        sources.iter().enumerate().flat_map(|(view, own)| own.iter().map(move |source| (view, *source)))
    {
        first_reader[source] = first_reader[source].min(layers[view]);
    }
    for table in (0..sources.len()).filter(|node| sources[*node].is_empty() && first_reader[*node] != usize::MAX) {
        layers[table] = first_reader[table].saturating_sub(1);
    }
    layers
}

/// Stacks a layer's slots as near as it can to their neighbours on one side.
fn settle(slots: &mut [Slot], layer: &[usize], side: usize) {
    let wish = |slot: &Slot| match &slot.neighbours[side][..] {
        [] => slot.middle,
        others => others.iter().map(|other| slots[*other].middle).sum::<f64>() / others.len() as f64,
    };
    let mut wishes: Vec<(usize, f64)> = layer.iter().map(|at| (*at, wish(&slots[*at]))).collect();
    wishes.sort_by(|a, b| a.1.total_cmp(&b.1));
    // Slots that would overlap move as one block, to the mean of their wishes: its count, and its sum of tops.
    let (mut offsets, mut offset, mut blocks) = (Vec::new(), 0.0, Vec::<(usize, f64)>::new());
    for (at, wish) in &wishes {
        offsets.push(offset + slots[*at].height / 2.0);
        let mut block = (1, wish - offset - slots[*at].height / 2.0);
        while let Some(above) = blocks.pop_if(|above| above.1 / above.0 as f64 >= block.1 / block.0 as f64) {
            block = (above.0 + block.0, above.1 + block.1);
        }
        blocks.push(block);
        offset += slots[*at].height + GAP;
    }
    let tops = blocks.into_iter().flat_map(|(count, sum)| std::iter::repeat_n(sum / count as f64, count));
    wishes.iter().zip(offsets).zip(tops).for_each(|(((at, _), offset), top)| slots[*at].middle = top + offset);
}

/// `nodes` are names, each with the names that it reads.
pub fn arrange(nodes: &[(String, Vec<String>)]) -> Layout {
    let places: HashMap<&String, usize> = nodes.iter().map(|(name, _)| name).zip(0..).collect();
    let sources: Vec<Vec<usize>> =
        nodes.iter().map(|(_, own)| own.iter().filter_map(|it| places.get(it).copied()).collect()).collect();
    let mut slots: Vec<Slot> =
        layers_of(&sources).into_iter().map(|layer| Slot { layer, height: NODE_HEIGHT, ..Slot::default() }).collect();
    let (mut passes, mut routes) = (HashMap::new(), Vec::new());
    for (view, source) in
        sources.iter().enumerate().flat_map(|(view, own)| own.iter().map(move |source| (view, *source)))
    {
        let mut route = vec![source];
        for layer in slots[source].layer + 1..slots[view].layer {
            route.push(*passes.entry((source, layer)).or_insert_with(|| {
                slots.push(Slot { layer, ..Slot::default() });
                slots.len() - 1
            }));
        }
        route.push(view);
        for pair in route.windows(2) {
            slots[pair[1]].neighbours[0].push(pair[0]);
            slots[pair[0]].neighbours[1].push(pair[1]);
        }
        routes.push(route);
    }
    let mut layers = vec![Vec::new(); slots.iter().map(|slot| slot.layer + 1).max().unwrap_or(0)];
    slots.iter().enumerate().for_each(|(at, slot)| layers[slot.layer].push(at));
    layers.iter().for_each(|layer| settle(&mut slots, layer, 0));
    for _ in 0..SWEEPS {
        layers.iter().rev().for_each(|layer| settle(&mut slots, layer, 1));
        layers.iter().for_each(|layer| settle(&mut slots, layer, 0));
    }

    let top = slots.iter().map(|slot| slot.middle - slot.height / 2.0).fold(f64::INFINITY, f64::min) - MARGIN;
    let left_middle = |at: usize| (MARGIN + slots[at].layer as f64 * STEP, (slots[at].middle - top).round());
    let edge = |route: &Vec<usize>| {
        let (first, last) = (route[0], route[route.len() - 1]);
        let mut path = format!("M{},{}", left_middle(first).0 + NODE_WIDTH, left_middle(first).1);
        for pair in route.windows(2) {
            let ((x0, y0), (x1, y1)) = (left_middle(pair[0]), left_middle(pair[1]));
            let bend = (STEP - NODE_WIDTH) / 2.0;
            path +=
                &format!("H{}C{},{y0} {},{y1} {},{y1}", x0 + NODE_WIDTH, x0 + NODE_WIDTH + bend, x1 - bend, x1 - 2.0);
        }
        (nodes[first].0.clone(), nodes[last].0.clone(), path)
    };
    Layout {
        nodes: nodes
            .iter()
            .zip(0..)
            .map(|((name, _), at)| (name.clone(), left_middle(at).0, left_middle(at).1 - NODE_HEIGHT / 2.0))
            .collect(),
        edges: routes.iter().map(edge).collect(),
        width: layers.len() as f64 * STEP - (STEP - NODE_WIDTH) + 2.0 * MARGIN,
        height: (slots.iter().map(|slot| slot.middle + slot.height / 2.0 - top).fold(0.0, f64::max) + MARGIN).ceil(),
    }
}
