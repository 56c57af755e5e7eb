//! Places the lineage graph's nodes and edges, left to right.

use dagre::graph::{Graph, GraphOptions};
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, RankDir};

pub const NODE_WIDTH: f64 = 184.0;
pub const NODE_HEIGHT: f64 = 76.0;
const MARGIN: f64 = 12.0;

#[derive(Clone, Default, PartialEq)]
pub struct Layout {
    /// Each with its top left corner.
    pub nodes: Vec<(String, f64, f64)>,
    /// The view that it leads to, and its SVG path.
    pub edges: Vec<(String, String)>,
    pub width: f64,
    pub height: f64,
}

/// `nodes` are names, each with the names that it reads.
pub fn arrange(nodes: &[(String, Vec<String>)]) -> Layout {
    if nodes.is_empty() {
        return Layout::default();
    }
    let mut graph = Graph::with_options(GraphOptions { directed: true, multigraph: true, compound: true });
    for (name, _) in nodes {
        graph
            .set_node(name.clone(), Some(NodeLabel { width: NODE_WIDTH, height: NODE_HEIGHT, ..NodeLabel::default() }));
    }
    let links = || nodes.iter().flat_map(|(view, sources)| sources.iter().map(move |source| (source, view)));
    links().for_each(|(source, view)| _ = graph.set_edge(source, view, Some(EdgeLabel::default()), None));
    let options = LayoutOptions {
        rankdir: RankDir::LR,
        nodesep: 18.0,
        ranksep: 40.0,
        marginx: MARGIN,
        marginy: MARGIN,
        ..LayoutOptions::default()
    };
    dagre::layout(&mut graph, Some(options));

    let centre = |name: &str| graph.node(name).and_then(|node| node.x.zip(node.y)).unwrap_or_default();
    let route = |(source, view): (&String, &String)| {
        let (from, to) = (centre(source), centre(view));
        let bends = graph.edge(source, view, None).map_or(&[][..], |edge| &edge.points);
        // The first and last two points only lead out of and into the nodes.
        let between =
            bends.get(2..bends.len().saturating_sub(2)).unwrap_or_default().iter().map(|point| (point.x, point.y));
        let points: Vec<_> = [(from.0 + NODE_WIDTH / 2.0, from.1)]
            .into_iter()
            .chain(between)
            .chain([(to.0 - NODE_WIDTH / 2.0 - 2.0, to.1)])
            .collect();
        (view.clone(), curve(&points), points.iter().map(|point| point.1).fold(0.0, f64::max))
    };
    let routes: Vec<_> = links().map(route).collect();
    let corner =
        |(name, _): &(String, _)| (name.clone(), centre(name).0 - NODE_WIDTH / 2.0, centre(name).1 - NODE_HEIGHT / 2.0);
    let nodes: Vec<_> = nodes.iter().map(corner).collect();
    Layout {
        width: nodes.iter().map(|node| node.1 + NODE_WIDTH).fold(0.0, f64::max) + MARGIN,
        height: nodes
            .iter()
            .map(|node| node.2 + NODE_HEIGHT)
            .chain(routes.iter().map(|route| route.2))
            .fold(0.0, f64::max)
            + MARGIN,
        edges: routes.into_iter().map(|(view, path, _)| (view, path)).collect(),
        nodes,
    }
}

/// Through the points, level at each.
fn curve(points: &[(f64, f64)]) -> String {
    let mut path = format!("M{},{}", points[0].0, points[0].1);
    for pair in points.windows(2) {
        let ((x0, y0), (x1, y1)) = (pair[0], pair[1]);
        let middle = (x0 + x1) / 2.0;
        path += &format!(" C{middle},{y0} {middle},{y1} {x1},{y1}");
    }
    path
}
