//! Kernels and stages, one at a time: `make bench`, or `make bench ARGS=int8` for some.
#![allow(missing_docs, clippy::expect_used)]

use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use forelook::{Case, cases};

fn every_case(criterion: &mut Criterion) {
    for Case { name, multiply_adds, mut run } in cases().expect("the cases are built") {
        let (group, name) = name.split_once('/').expect("a name starts with its group");
        let mut group = criterion.benchmark_group(group);
        if let Some(count) = multiply_adds {
            group.throughput(Throughput::Elements(count));
        }
        group.bench_function(name, |bencher| bencher.iter(|| run().expect("a case runs")));
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1));
    targets = every_case
}
criterion_main!(benches);
