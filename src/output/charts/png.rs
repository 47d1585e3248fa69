//! The same picture as PNG.

use crate::model::error::{Error, Result};
use resvg::{tiny_skia, usvg};

/// Pixels for each unit of the SVG: sharp enough for print.
const SCALE: u32 = 2;

/// Text is set in the built-in font, so that the bytes are the same on every machine.
pub fn from_svg(svg: &str) -> Result<Vec<u8>> {
    let failed = |why: &dyn std::fmt::Display| Error::Fault(format!("cannot turn a chart into PNG: {why}"));
    let mut options = usvg::Options::default();
    options.fontdb_mut().load_font_data(dejavu::sans::regular().to_vec());
    options.fontdb_mut().set_sans_serif_family("DejaVu Sans");
    let tree = usvg::Tree::from_str(svg, &options).map_err(|error| failed(&error))?;
    let size = tree.size().to_int_size();
    let mut pixels =
        tiny_skia::Pixmap::new(size.width() * SCALE, size.height() * SCALE).ok_or_else(|| failed(&"it has no size"))?;
    resvg::render(&tree, tiny_skia::Transform::from_scale(SCALE as f32, SCALE as f32), &mut pixels.as_mut());
    pixels.encode_png().map_err(|error| failed(&error))
}
