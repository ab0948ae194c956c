//! A front for several large crates: a Rust program whose commands share little code.
//!   toolbox | toolbox rust|toml|yaml|markdown | toolbox grep PATTERN | toolbox image FORMAT
//!   toolbox template TEXT
use std::error::Error;
use std::io::Cursor;

type Outcome = Result<String, Box<dyn Error>>;

const SOURCE: &str = include_str!("toolbox.rs");
const MANIFEST: &str = include_str!("Cargo.toml");
const PROSE: &str = include_str!("README.md");
const SETTINGS: &str = r#"{"name": "toolbox", "sizes": [1, 2.5, -3], "paths": {"home": null}}"#;

fn yaml() -> Outcome {
    let text = serde_yaml::to_string(&serde_json::from_str::<serde_json::Value>(SETTINGS)?)?;
    Ok(serde_yaml::from_str::<serde_json::Value>(&text)?.to_string())
}

fn markdown() -> Outcome {
    let mut html = String::new();
    let parser = pulldown_cmark::Parser::new_ext(PROSE, pulldown_cmark::Options::all());
    pulldown_cmark::html::push_html(&mut html, parser);
    Ok(html)
}

fn grep(pattern: &str) -> Outcome {
    let pattern = regex::Regex::new(pattern)?;
    Ok(pattern.find_iter(SOURCE).map(|found| found.as_str()).collect())
}

fn picture(extension: &str) -> Outcome {
    let format = image::ImageFormat::from_extension(extension).ok_or("unknown format")?;
    let ramp = image::RgbImage::from_fn(32, 32, |x, y| image::Rgb([x as u8 * 8, y as u8 * 8, 0]));
    let mut file = Cursor::new(Vec::new());
    image::DynamicImage::ImageRgb8(ramp).write_to(&mut file, format)?;
    let small = image::load_from_memory(file.get_ref())?.thumbnail(8, 8).blur(1.0);
    Ok(format!("{:?}", small.to_luma8().into_raw()))
}

fn template(text: &str) -> Outcome {
    let context = tera::Context::from_value(serde_json::from_str(SETTINGS)?)?;
    Ok(tera::Tera::one_off(text, &context, true)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let output = match words[..] {
        [] => "started".to_string(),
        ["rust"] => format!("{:?}", syn::parse_file(SOURCE)?),
        ["toml"] => MANIFEST.parse::<toml_edit::Document>()?.to_string(),
        ["yaml"] => yaml()?,
        ["markdown"] => markdown()?,
        ["grep", pattern] => grep(pattern)?,
        ["image", format] => picture(format)?,
        ["template", text] => template(text)?,
        _ => return Err("unknown command".into()),
    };
    println!("{} bytes", output.len());
    Ok(())
}
