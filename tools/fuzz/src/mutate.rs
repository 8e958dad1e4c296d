//! Damages a program's text, in the ways that reach furthest into a parser and the checks behind it.

use fastrand::Rng;

/// Pieces of each of the three languages, and of none, between spaces.
const FRAGMENTS: &str = "( ) { } < > [ ] , : :: ; ;; . = => -> | % @ ` ' \" \\ \n \r\n \t \0 é \u{feff} - _ // # (* *) [| |] \
    0x 1e999 99999999999999999999 4294967296 300i8 nan( rec unchecked tail catch at extends import export pub mut T0 dyn \
    ptr<int> phi const let and fun match with lazy mutable 'a";

pub(crate) fn mutant(text: &str, random: &mut Rng) -> String {
    let is_word = |c: char| c.is_alphanumeric() || "_%@.".contains(c);
    let boundary = |a: &char, b: &char| is_word(*a) && is_word(*b);
    let fragments: Vec<&str> = FRAGMENTS.split(' ').collect();
    let characters: Vec<char> = text.chars().collect();
    let mut tokens: Vec<String> = characters.chunk_by(boundary).map(String::from_iter).collect();
    for _ in 0..random.usize(1..3) {
        let count = tokens.len().max(1);
        tokens.resize(count, String::new());
        let (here, there) = (random.usize(..count), random.usize(..count));
        let class = |token: &str| {
            token.chars().next().map(|c| {
                if c.is_ascii_digit() {
                    '0'
                } else if c.is_alphabetic() {
                    'a'
                } else {
                    c
                }
            })
        };
        match random.u8(..10) {
            0 => tokens[here].clear(),
            1 => tokens.swap(here, there),
            2 => tokens.insert(here, fragments[random.usize(..fragments.len())].into()),
            3 => tokens[here] = fragments[random.usize(..fragments.len())].into(),
            4 if random.bool() => tokens.truncate(here),
            4 => drop(tokens.drain(here..count.min(here + random.usize(..40)))),
            // A word for another of its class often parses, and so gets as far as the verifier.
            _ => {
                let word = (here..count).find(|&index| tokens[index].starts_with(is_word)).unwrap_or(here);
                let nearby =
                    (word.saturating_sub(random.usize(..300))..count).filter(|&index| tokens[index] != tokens[word]);
                let other = nearby.into_iter().find(|&index| class(&tokens[index]) == class(&tokens[word]));
                tokens[word] = tokens[other.unwrap_or(there)].clone();
            }
        }
    }
    tokens.concat()
}
