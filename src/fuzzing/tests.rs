//! These tests run each parser on its samples, and then on seeded damage to them. They need no
//! fuzzer, and so run with the other unit tests.

use std::fs;
use std::path::Path;

use forelook_core::testing::seeded;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;

use super::{PARSERS, feed};

/// A binary file keeps its header within this many bytes of its start.
const HEAD_BYTES: usize = 3000;
const NUMBERS: &str = "0 -1 -0 0.5 1e-320 1e39 1e308 1e999 nan inf 65537 4294967296 \
                       9223372036854775807 18446744073709551615 99999999999999999999 1:99 1,5";
const TOKENS: &str = "\" ' , ; \t \n \r : = @ - . [ ] { } ( \\ # / \0 é İ \u{feff} \u{a0} null";

#[derive(Clone, Debug)]
enum Damage {
    FlipBit(u8),
    Overwrite([u8; 8], usize),
    Insert(&'static str),
    /// Replaces the next number that is written as text.
    Renumber(&'static str),
    Delete(usize),
    Repeat(usize),
    Cut,
}

fn any_damage() -> impl Strategy<Value = Damage> {
    let words = [0, 1, i64::MAX as u64, u64::MAX, f64::MAX.to_bits(), 0x7f7f_ffff_7f7f_ffff];
    prop_oneof![
        2 => (0..8u8).prop_map(Damage::FlipBit),
        2 => (select(words.map(u64::to_le_bytes).to_vec()), 1..=8usize)
            .prop_map(|(word, length)| Damage::Overwrite(word, length)),
        3 => select(TOKENS.split(' ').collect::<Vec<_>>()).prop_map(Damage::Insert),
        5 => select(NUMBERS.split(' ').collect::<Vec<_>>()).prop_map(Damage::Renumber),
        2 => (1..40usize).prop_map(Damage::Delete),
        1 => (1..80usize).prop_map(Damage::Repeat),
        1 => Just(Damage::Cut),
    ]
}

fn apply(bytes: &mut Vec<u8>, at: usize, damage: Damage) {
    let rest = &bytes[at..];
    let (skipped, removed, added) = match damage {
        Damage::FlipBit(bit) => {
            (0, 1, rest.iter().take(1).map(|byte| byte ^ (1 << bit)).collect::<Vec<u8>>())
        }
        Damage::Overwrite(word, length) => (0, length, word[..length].to_vec()),
        Damage::Insert(token) => (0, 0, token.into()),
        Damage::Renumber(number) => {
            let skipped = rest.iter().take_while(|byte| !byte.is_ascii_digit()).count();
            let digits = rest[skipped..].iter().take_while(|byte| b".0123456789".contains(byte));
            (skipped, digits.count(), number.into())
        }
        Damage::Delete(length) => (0, length, Vec::new()),
        Damage::Repeat(length) => (0, 0, rest[..length.min(rest.len())].to_vec()),
        Damage::Cut => (0, rest.len(), Vec::new()),
    };
    let end = bytes.len().min(at + skipped + removed);
    bytes.splice(at + skipped..end, added);
}

fn samples(parser: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(parser);
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

#[test]
fn every_parser_has_a_fuzz_target_and_accepts_its_samples() {
    let targets = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/Cargo.toml"));
    for (parser, _) in PARSERS {
        assert!(targets.as_ref().unwrap().contains(&format!("targets/{parser}.rs")), "{parser}");
        for (index, sample) in samples(parser).iter().enumerate() {
            feed(parser, sample).unwrap_or_else(|error| panic!("{parser} {index}: {error}"));
        }
    }
}

#[test]
fn no_damage_to_a_sample_makes_its_parser_panic() {
    for (parser, _) in PARSERS {
        let samples = samples(parser);
        let damages = prop::collection::vec((any::<Index>(), any::<bool>(), any_damage()), 1..4);
        let outcome = TestRunner::new(seeded(200)).run(&(0..samples.len(), damages), |case| {
            let mut bytes = samples[case.0].clone();
            for (place, is_in_head, damage) in case.1 {
                let reach = if is_in_head { bytes.len().min(HEAD_BYTES) } else { bytes.len() };
                apply(&mut bytes, place.index(reach + 1), damage);
            }
            drop(feed(parser, &bytes));
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{parser}: {failure}"));
    }
}
