// Panics in a thread, and carries on.
#[inline(never)]
fn risky(depth: usize) -> usize {
    assert!(depth == 0, "too deep");
    depth
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let depth = std::env::args().count();
    println!("{}", std::thread::spawn(move || risky(depth)).join().is_err());
}
