//! Lays out a chart and paints its layers from back to front.

use super::canvas::Canvas;
use super::description::{Chart, Mark};
use super::frame::{self, Frame};
use super::legend::{Legend, LegendEntry};
use super::marks::Trace;
use super::{heat, rules, tile};

impl Chart {
    /// A standalone SVG, 640 wide and 400 high plus the colour bar and legend.
    pub fn svg(&self) -> String {
        let tiles = tile::tiles(self);
        let levels = tile::levels(&tiles);
        let frame = Frame::new(self, &tiles);
        let traces: Vec<_> = self.series.iter().map(|series| Trace::new(series, &frame)).collect();

        let edges =
            traces.iter().flat_map(Trace::edge_marks).map(|(symbol, _)| LegendEntry::edge(symbol));
        let cells = tiles.iter().filter_map(|tile| tile.level().err()).map(LegendEntry::blank);
        let entries = traces.iter().filter_map(Trace::entry).chain(edges).chain(cells);
        let bar_height = levels.map_or(0.0, |_| heat::BAR_HEIGHT);
        let legend = Legend::new(entries, frame::HEIGHT + bar_height);

        let mut layers: Vec<_> =
            self.series.iter().map(|series| series.mark).zip(&traces).collect();
        layers.sort_by_key(|(mark, _)| match mark {
            Mark::Cloud => 0,
            Mark::Line | Mark::LineDots => 1,
            Mark::Dashed | Mark::Dotted => 2,
            Mark::Dots | Mark::UpperBound | Mark::Event => 3,
        });
        let ink: Vec<_> = traces.iter().flat_map(Trace::ink).collect();

        Canvas::render(legend.bottom, |canvas| {
            frame.draw(canvas);
            heat::draw(canvas, &frame, &tiles, levels);
            if !tiles.is_empty() {
                traces.iter().for_each(|trace| trace.draw_halo(canvas));
            }
            traces.iter().for_each(|trace| trace.draw_interval(canvas));
            layers.iter().for_each(|(_, trace)| trace.draw(canvas));
            rules::draw(canvas, &frame, &ink);
            legend.draw(canvas);
        })
    }
}
