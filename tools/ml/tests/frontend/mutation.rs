//! Damaged programs get a located error or valid IR, and never a panic.

const PROGRAMS: [&str; 6] = [
    include_str!("../programs/compare.ml"),
    include_str!("../programs/cycles.ml"),
    include_str!("../programs/exceptions.ml"),
    include_str!("../programs/functions.ml"),
    include_str!("../programs/patterns.ml"),
    include_str!("../programs/types.ml"),
];

/// Changes a word or two. Swapping like for like often leaves the syntax whole, which takes it to the later stages.
fn mutate(random: &mut fastrand::Rng, source: &str) -> String {
    let mut words: Vec<&str> = source.split_inclusive([' ', '\n']).collect();
    for _ in 0..random.usize(1..=2) {
        let (at, other) = (random.usize(..words.len()), words[random.usize(..words.len())]);
        let is_name = |word: &str| word.trim().chars().all(char::is_alphanumeric);
        match random.u8(..8) {
            0 => drop(words.remove(at)),
            1 => words.insert(at, other),
            2 => words[at] = &words[at][..words[at].floor_char_boundary(random.usize(..4))],
            3 => words[at] = ["_ ", "[] ", "() ", "(raise Exit) ", "Fun.id ", "lazy ", "rec "][random.usize(..7)],
            _ => {
                let nearby = &words[at.saturating_sub(20)..=at];
                let like = nearby.iter().filter(|word| is_name(word) == is_name(words[at])).collect::<Vec<_>>();
                words[at] = like[random.usize(..like.len())];
            }
        }
    }
    words.concat()
}

#[test]
fn mutated_programs_are_refused_or_verify() {
    let (mut accepted, mut refused) = (0, 0);
    for seed in 0..240 {
        let mut random = fastrand::Rng::with_seed(seed);
        let source = mutate(&mut random, PROGRAMS[seed as usize % PROGRAMS.len()]);
        match groat_ml::compile("test.ml", &source) {
            Ok(module) => {
                groat_ir::verify(&module).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{source}"));
                accepted += 1;
            }
            Err(error) => {
                let located = error.position().is_some_and(|(file, ..)| file == "test.ml");
                assert!(located && !error.message().contains("internal"), "seed {seed}: {error}\n{source}");
                refused += 1;
            }
        }
    }
    assert!(accepted > 20 && refused > 20, "{accepted} accepted, {refused} refused");
}
