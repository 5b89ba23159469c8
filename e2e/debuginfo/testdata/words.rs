use std::collections::BTreeMap;

struct Counter(BTreeMap<String, usize>);

impl Counter {
    #[inline(never)]
    fn add(&mut self, word: &str) {
        *self.0.entry(word.to_lowercase()).or_default() += 1;
    }
}

fn main() {
    let mut counter = Counter(BTreeMap::new());
    std::env::args().for_each(|arg| arg.split('/').for_each(|word| counter.add(word)));
    let mut words: Vec<_> = counter.0.into_iter().collect();
    words.sort_by_key(|(word, count)| (*count, word.len()));
    println!("{words:?}");
}
