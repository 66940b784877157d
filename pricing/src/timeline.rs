//! The dates on which paths are simulated.

use crate::market::{Dynamics, snapped};
use crate::{Exercise, SAME_TIME};

/// Date 0 is now. Between exercise dates lie extra ones, where a long step would be coarse. The time of a
/// dividend has two dates, before and after it, and the step between them is a *drop*.
#[derive(Clone, Debug)]
pub struct Timeline {
    /// In years, never falling.
    pub times: Vec<f64>,
    /// Whether a rule decides at each date. In pricing it never does now, where there is one state only.
    pub exercisable: Vec<bool>,
    /// By date: the most years since a chance to exercise that the timeline leaves out, and that this date stands for.
    pub waits: Vec<f64>,
}

/// An exercise date that a timeline keeps.
#[derive(Clone, Copy)]
struct Kept {
    time: f64,
    wait: f64,
}

/// What a timeline must have dates for.
#[derive(Clone, Copy)]
pub struct Calendar<'a> {
    pub market: &'a Dynamics,
    pub exercise: &'a Exercise,
    /// The rising times at which the contract observes or pays.
    pub events: &'a [f64],
}

impl Calendar<'_> {
    /// On every exercise date; for an American, on `american_dates` even ones. No step is longer than the maturity over
    /// `least_steps`.
    pub fn timeline(self, american_dates: usize, least_steps: usize) -> Timeline {
        let times = self.exercise.times(self.market.maturity, american_dates);
        self.through(times.into_iter().map(|time| Kept { time, wait: 0.0 }), least_steps)
    }

    /// On fewer exercise dates than the contract has, about `steps` of them. No holder waits over a jump.
    pub fn standing_in(self, steps: usize, least_steps: usize) -> Timeline {
        let (jumps, maturity, mut kept) = (self.jumps(), self.market.maturity, vec![]);
        if let Exercise::American { from } = *self.exercise {
            kept.push(Kept { time: from, wait: 0.0 });
            // Paths crowd to stop where the rate changes sharply, so a date goes there too.
            let mut ends = [jumps, vec![maturity]].concat();
            let breaks =
                self.market.rate.sharpest_breaks(steps / 4).into_iter().map(|time| snapped(time, &ends));
            ends.extend(breaks.collect::<Vec<_>>());
            ends.sort_by(f64::total_cmp);
            for end in ends {
                let start = kept[kept.len() - 1].time;
                let pieces = pieces(end - start, steps as f64 / (maturity - from));
                let wait = (end - start) / pieces as f64;
                kept.extend((0..pieces).rev().map(|left| Kept { time: end - wait * left as f64, wait }));
            }
            return self.through(kept, least_steps);
        }
        // From the maturity backwards, a date is dropped while the one kept last is less than a step later.
        let passed = |time: f64| jumps.partition_point(|&jump| jump <= time);
        for time in self.exercise.times(maturity, steps).into_iter().rev() {
            match kept.last_mut() {
                Some(later)
                    if later.time - time < 0.999 * maturity / steps as f64
                        && passed(later.time) == passed(time) =>
                {
                    later.wait = later.time - time;
                }
                _ => kept.push(Kept { time, wait: 0.0 }),
            }
        }
        self.through(kept.into_iter().rev(), least_steps)
    }

    /// A rough stand-in on `steps` even steps, whatever the contract's dates. What falls within a step happens at its
    /// end. It bounds nothing.
    pub fn rough(self, steps: usize) -> Timeline {
        let (maturity, dividends) = (self.market.maturity, &self.market.dividend_times);
        let (mut timeline, chances) = (Timeline::now(), self.exercise.times(maturity, steps));
        for end in Exercise::Count(steps).times(maturity, 1) {
            let start = timeline.times[timeline.steps()];
            let within =
                |times: &[f64]| times.iter().any(|time| (start + SAME_TIME..end + SAME_TIME).contains(time));
            timeline.push(end);
            if within(dividends) {
                timeline.push(end);
            }
            if within(&chances) {
                timeline.allow_exercise(if self.exercise.is_dense() { end - start } else { 0.0 });
            }
        }
        timeline
    }

    /// The rising times at which the state jumps, so that they need a date on either side: dividends, and events
    /// just before which the holder may want to exercise.
    fn jumps(self) -> Vec<f64> {
        let mut times = self.market.dividend_times.clone();
        times.extend(self.events.iter().filter(|_| self.exercise.is_dense()));
        times.sort_by(f64::total_cmp);
        times.dedup();
        times
    }

    fn through(self, kept: impl IntoIterator<Item = Kept>, least_steps: usize) -> Timeline {
        let (mut timeline, mut jumps) = (Timeline::now(), self.jumps().into_iter().peekable());
        let (per_year, first) =
            (least_steps as f64 / self.market.maturity, self.exercise.first(self.market.maturity));
        let mut marks = [&self.market.burst_times(), &self.market.covariance_breaks(), self.events].concat();
        marks.sort_by(f64::total_cmp);
        marks.dedup_by(|later, earlier| *later - *earlier < SAME_TIME);
        for Kept { time, mut wait } in kept.into_iter().filter(|kept| kept.time > 0.0) {
            while let Some(jump) = jumps.next_if(|jump| *jump <= time) {
                timeline.extend_over(&marks, jump, per_year);
                // An American may stop a moment before it.
                if jump == time && self.exercise.is_american() && time > first {
                    timeline.allow_exercise(std::mem::take(&mut wait));
                }
                timeline.push(jump);
            }
            timeline.extend_over(&marks, time, per_year);
            timeline.allow_exercise(wait);
        }
        timeline
    }
}

/// The fewest steps that cover so many years at this rate.
fn pieces(years: f64, steps_a_year: f64) -> usize {
    if years > 0.0 { (years * steps_a_year - 1e-6).ceil().max(1.0) as usize } else { 0 }
}

impl Timeline {
    /// The steps of a finer tier within one of the tier before.
    pub const SUBSTEPS: usize = 4;

    fn now() -> Self {
        Self { times: vec![0.0], exercisable: vec![false], waits: vec![0.0] }
    }

    /// With a date at each of the rising `marks` on the way to `end`.
    fn extend_over(&mut self, marks: &[f64], end: f64, steps_a_year: f64) {
        let later = marks.partition_point(|&mark| mark < self.times[self.steps()] + SAME_TIME);
        for &mark in marks[later..].iter().take_while(|&&mark| mark < end - SAME_TIME) {
            self.extend_to(mark, steps_a_year);
        }
        self.extend_to(end, steps_a_year);
    }

    fn extend_to(&mut self, end: f64, steps_a_year: f64) {
        let start = self.times[self.steps()];
        let pieces = pieces(end - start, steps_a_year);
        for left in (0..pieces).rev() {
            self.push(end - (end - start) * left as f64 / pieces as f64);
        }
    }

    fn push(&mut self, time: f64) {
        self.times.push(time);
        self.exercisable.push(false);
        self.waits.push(0.0);
    }

    fn allow_exercise(&mut self, wait: f64) {
        let last = self.steps();
        (self.exercisable[last], self.waits[last]) = (true, wait);
    }

    /// The number of steps, which is also the index of the maturity.
    pub fn steps(&self) -> usize {
        self.times.len() - 1
    }

    /// Years from date `step` to the next.
    pub fn length(&self, step: usize) -> f64 {
        self.times[step + 1] - self.times[step]
    }

    pub fn is_drop(&self, step: usize) -> bool {
        self.times[step + 1] == self.times[step]
    }

    /// The times at both ends of a step. A drop takes no time, so regressors look an average step ahead from it.
    pub fn span(&self, step: usize) -> (f64, f64) {
        let average = self.times[self.steps()] / self.steps() as f64;
        (self.times[step], self.times[step + 1] + if self.is_drop(step) { average } else { 0.0 })
    }

    /// The maturity over the longest step.
    pub fn fineness(&self) -> f64 {
        self.remaining(0) / (0..self.steps()).map(|step| self.length(step)).fold(0.0, f64::max)
    }

    /// Years from a date to the maturity.
    pub fn remaining(&self, date: usize) -> f64 {
        self.times[self.steps()] - self.times[date]
    }

    pub fn longest_wait(&self) -> f64 {
        self.waits.iter().copied().fold(0.0, f64::max)
    }

    /// The date at or before `time`. Of the two at a drop it is the later, unless the drop is wanted.
    pub fn date_at(&self, time: f64, drop: bool) -> usize {
        self.times.partition_point(|&other| other <= time) - 1 - usize::from(drop)
    }

    /// With today, the maturity, both ends of each drop, the dates that are `needed`, and such others as leave steps of about
    /// the maturity over `steps`; and the index of each of them here.
    pub fn thinned(&self, steps: usize, needed: impl Fn(usize) -> bool) -> (Self, Vec<usize>) {
        let (mut dates, longest) = (vec![0], self.remaining(0) / steps as f64);
        for date in 1..=self.steps() {
            let is_due = date == self.steps()
                || self.times[date + 1] - self.times[dates[dates.len() - 1]] > 1.1 * longest;
            if is_due || needed(date) || self.is_drop(date - 1) || self.is_drop(date) {
                dates.push(date);
            }
        }
        let timeline = Self {
            times: dates.iter().map(|&date| self.times[date]).collect(),
            exercisable: dates.iter().map(|&date| self.exercisable[date]).collect(),
            waits: dates.iter().map(|&date| self.waits[date]).collect(),
        };
        (timeline, dates)
    }

    /// With every step but the drops cut into equal parts, and exercise on every date from the time `from` on.
    pub fn divided(&self, parts: usize, from: f64) -> Self {
        let mut divided = Self { times: vec![self.times[0]], ..Self::now() };
        for step in 0..self.steps() {
            let (start, end, parts) =
                (self.times[step], self.times[step + 1], if self.is_drop(step) { 1 } else { parts });
            for left in (0..parts).rev() {
                divided.push(end - (end - start) * left as f64 / parts as f64);
                if start >= from || left == 0 && self.exercisable[step + 1] {
                    divided.allow_exercise(if start >= from { (end - start) / parts as f64 } else { 0.0 });
                }
            }
        }
        divided
    }
}
