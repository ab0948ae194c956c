//! The same for the Cargo recipe: it prints a file's most frequent words.
use std::collections::HashMap;

fn main() -> std::io::Result<()> {
    let text = std::fs::read_to_string(std::env::args().nth(1).unwrap_or_default())?;
    let mut counts = HashMap::new();
    for word in text.split_whitespace() {
        *counts.entry(word).or_insert(0) += 1;
    }
    let mut tallies: Vec<(&str, i32)> = counts.into_iter().collect();
    tallies.sort_by_key(|&(word, count)| (-count, word));
    for (word, count) in tallies.iter().take(10) {
        println!("{:6} {}", count, word);
    }
    Ok(())
}
