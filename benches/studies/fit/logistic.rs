//! Logistic regression by Newton's method, which has no random start and so is repeatable.

use super::examples::Example;
use crate::stage::extract::weights::Feature;

/// How hard a weight is pulled to 0. There are few facts for so many features.
const RIDGE: f64 = 1.5;
/// A group's constant term is all but free.
const RIDGE_ON_CONSTANTS: f64 = 0.01;
const MOST_ROUNDS: usize = 50;
const CLOSE_ENOUGH: f64 = 1e-5;

/// A weight for each feature.
pub(super) fn fit(examples: &[&Example]) -> Vec<f32> {
    let size = Feature::ALL.len();
    let mut ridges = vec![RIDGE; size];
    for example in examples {
        ridges[example.features.0[0].0 as usize] = RIDGE_ON_CONSTANTS;
    }
    let mut weights = vec![0.0; size];
    for _ in 0..MOST_ROUNDS {
        // The curvature, with the slope as one more column.
        let mut system = vec![vec![0.0; size + 1]; size];
        for (at, row) in system.iter_mut().enumerate() {
            row[at] = ridges[at];
            row[size] = ridges[at] * weights[at];
        }
        for Example { features, label, weight } in examples {
            let values = || {
                let present = features.0.iter().filter(|(_, value)| *value != 0.0);
                present.map(|&(feature, value)| (feature as usize, f64::from(value)))
            };
            let odds: f64 = values().map(|(at, value)| weights[at] * value).sum();
            let chance = 1.0 / (1.0 + (-odds).exp());
            for (row, value) in values() {
                system[row][size] += weight * (chance - label) * value;
                let curvature = weight * chance * (1.0 - chance) * value;
                values().for_each(|(column, other)| system[row][column] += curvature * other);
            }
        }
        let step = solve(system);
        weights.iter_mut().zip(&step).for_each(|(weight, step)| *weight -= step);
        if step.iter().all(|step| step.abs() < CLOSE_ENOUGH) {
            break;
        }
    }
    weights.into_iter().map(|weight| weight as f32).collect()
}

/// Gauss-Jordan elimination. The ridge keeps every pivot above 0.
fn solve(mut system: Vec<Vec<f64>>) -> Vec<f64> {
    for pivot in 0..system.len() {
        let lead: Vec<f64> = system[pivot].iter().map(|cell| cell / system[pivot][pivot]).collect();
        for row in &mut system {
            let factor = row[pivot];
            row.iter_mut().zip(&lead).for_each(|(cell, lead)| *cell -= factor * lead);
        }
        system[pivot] = lead;
    }
    system.iter().map(|row| row[row.len() - 1]).collect()
}

#[test]
fn it_finds_the_odds_that_the_labels_have() {
    use crate::stage::extract::weights::Features;
    let example = |features: &[Feature], label| Example {
        features: Features(features.iter().map(|&feature| (feature, 1.0)).collect()),
        label,
        weight: 1e4,
    };
    let (plain, cued) = ([Feature::Sentence], [Feature::Sentence, Feature::SentenceAsks]);
    let weights = fit(&[&example(&plain, 0.1), &example(&cued, 0.5)]);
    let found = cued.map(|feature| weights[feature as usize]);
    assert!(
        (found[0] + 9_f32.ln()).abs() < 0.01 && (found[1] - 9_f32.ln()).abs() < 0.01,
        "{found:?}"
    );
}
