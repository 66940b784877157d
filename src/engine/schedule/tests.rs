//! The schedule on a simulated clock, where work takes just the time that a test gives it.

use super::super::work::Cost;
use super::*;

const THREADS: usize = 16;
const BYTES: usize = 1280;
const MINUTE: Duration = Duration::from_secs(60);
const JOB: Kind = Kind::Job { evictable: true };

struct Simulation {
    schedule: Schedule,
    now: Instant,
    /// The core-seconds that each entry has had.
    used: HashMap<u64, f64>,
}

impl Simulation {
    fn new() -> Self {
        Self { schedule: Schedule::new(THREADS, BYTES, 256), now: Instant::now(), used: HashMap::new() }
    }

    fn call(&self) -> Kind {
        Kind::Call { patience: MINUTE / 2, deadline: self.now + MINUTE }
    }

    fn try_add(&mut self, key: &str, kind: Kind, core_seconds: f64, bytes: usize) -> Result<u64, ApiError> {
        let work =
            Work { owner: Owner::of(Some(key)), kind, cost: Cost { core_seconds, threads: THREADS, bytes } };
        let number = self.schedule.add(work, self.now)?;
        self.schedule.plan(self.now);
        Ok(number)
    }

    fn add(&mut self, key: &str, kind: Kind, core_seconds: f64, bytes: usize) -> u64 {
        self.try_add(key, kind, core_seconds, bytes).unwrap()
    }

    fn state(&self, number: u64) -> State {
        self.schedule.entries[&number].state
    }

    /// Runs for a millisecond. Returns the entries that have now had their predicted time.
    fn step(&mut self) -> Vec<u64> {
        self.now += Duration::from_millis(1);
        let running = || self.schedule.entries.iter().filter(|(_, entry)| entry.state == State::Running);
        let crowding =
            (running().map(|(_, entry)| entry.threads).sum::<usize>() as f64 / THREADS as f64).max(1.0);
        let mut ended = vec![];
        for (number, entry) in running() {
            let used = self.used.entry(*number).or_default();
            *used += 1e-3 * entry.threads as f64 / crowding;
            ended.extend((*used >= entry.work.cost.core_seconds).then_some(*number));
        }
        ended.iter().for_each(|number| self.schedule.remove(*number, self.now));
        self.schedule.plan(self.now);
        ended
    }

    /// Keeps this many calls of each key and size in flight for two seconds. Returns each kind's share of the cores.
    fn load(&mut self, clients: &[(&str, usize, f64)]) -> Vec<f64> {
        let mut sent = vec![vec![]; clients.len()];
        for _ in 0..2000 {
            for (&(key, count, core_seconds), sent) in clients.iter().zip(&mut sent) {
                while sent
                    .iter()
                    .rev()
                    .take(4 * count)
                    .filter(|n| self.schedule.entries.contains_key(n))
                    .count()
                    < count
                {
                    sent.push(self.add(key, self.call(), core_seconds, 1));
                }
            }
            self.step();
        }
        sent.iter().map(|sent| sent.iter().map(|number| self.share(*number)).sum()).collect()
    }

    fn share(&self, number: u64) -> f64 {
        self.used.get(&number).unwrap_or(&0.0) / (2.0 * THREADS as f64)
    }
}

#[test]
fn short_work_passes_long_work_of_any_key() {
    for (key, core_seconds) in [("a", 0.004), ("a", 0.3), ("a", 8.0), ("b", 0.004), ("b", 8.0)] {
        let steps = [false, true].map(|behind| {
            let mut simulation = Simulation::new();
            if behind {
                simulation.add("a", simulation.call(), 960.0, 1);
                simulation.add("a", JOB, 1e6, 1);
                (0..100).for_each(|_| drop(simulation.step()));
            }
            let short = simulation.add(key, simulation.call(), core_seconds, 1);
            (1..).find(|_| simulation.step().contains(&short)).unwrap() as f64
        });
        assert!(steps[1] <= 2.2 * steps[0] + 1.0, "{key}, {core_seconds}: {steps:?}");
    }
}

#[test]
fn keys_get_equal_shares_whatever_they_send() {
    let shares = Simulation::new().load(&[("a", 30, 0.02), ("a", 30, 0.2), ("b", 1, 8.0)]);
    assert!((shares[2] - 0.5).abs() < 0.06 && shares[0] > shares[1] && shares[1] > 0.15, "{shares:?}");
}

#[test]
fn a_long_call_and_a_job_keep_their_shares_under_a_flood_of_short_calls() {
    let mut simulation = Simulation::new();
    let (long, job) = (simulation.add("a", simulation.call(), 960.0, 1), simulation.add("a", JOB, 1e6, 1));
    let short = simulation.load(&[("a", 40, 0.01)])[0];
    let (long, job) = (simulation.share(long), simulation.share(job));
    assert!(short > 0.6 && long > 0.15 && (0.08..0.14).contains(&job), "{short}, {long}, {job}");
}

#[test]
fn a_call_has_all_the_threads_alone_and_one_in_a_crowd_of_its_own_key() {
    let mut simulation = Simulation::new();
    let numbers = [(); THREADS].map(|()| simulation.add("a", simulation.call(), 0.1, 1));
    let long = simulation.add("a", simulation.call(), 100.0, 1);
    let other = simulation.add("b", simulation.call(), 0.1, 1);
    let threads = [numbers[0], numbers[THREADS - 1], long, other]
        .map(|number| simulation.schedule.entries[&number].threads);
    assert_eq!(threads, [THREADS, 1, THREADS, THREADS / 2]);
}

#[test]
fn a_call_is_refused_only_for_work_of_its_own_key_and_size() {
    let mut simulation = Simulation::new();
    simulation.add("a", simulation.call(), 960.0, 1);
    let refusal = simulation.try_add("a", simulation.call(), 960.0, 1).unwrap_err();
    assert_eq!(refusal.retry_after, Some(MINUTE / 2));
    simulation.add("b", simulation.call(), 960.0, 1);

    let refusal = (0..300).find_map(|_| simulation.try_add("a", simulation.call(), 1e-3, 1).err());
    assert_eq!(refusal.unwrap().to_string(), "the queue is full");
    simulation.add("b", simulation.call(), 1e-3, 1);
}

#[test]
fn work_that_outlasts_its_forecast_makes_way_and_work_at_its_deadline_runs() {
    let mut simulation = Simulation::new();
    let deadline = simulation.now + Duration::from_millis(250);
    let [first, second] =
        [(); 2].map(|()| simulation.add("a", Kind::Call { patience: MINUTE, deadline }, 1.0, 1));
    simulation.schedule.entries.get_mut(&first).unwrap().work.cost.core_seconds = 0.01;
    assert_eq!([first, second].map(|number| simulation.state(number)), [State::Running, State::Waiting]);

    simulation.schedule.plan(simulation.now + Duration::from_millis(100));
    assert_eq!([first, second].map(|number| simulation.state(number)), [State::Paused, State::Running]);
    simulation.schedule.plan(deadline);
    assert_eq!(simulation.state(first), State::Running);
}

#[test]
fn a_job_gives_up_its_memory_only_to_a_call_that_does_not_fit_and_only_once() {
    for (kind, bytes, states) in [
        (JOB, 280, [State::Paused, State::Running]),
        (JOB, 281, [State::Evicted, State::Waiting]),
        (Kind::Job { evictable: false }, 281, [State::Running, State::Waiting]),
    ] {
        let mut simulation = Simulation::new();
        let job = simulation.add("a", kind, 1e6, 1000);
        simulation.step();
        let call = simulation.add("a", simulation.call(), 10.0, bytes);
        assert_eq!([job, call].map(|number| simulation.state(number)), states);
    }
}

#[test]
fn only_small_work_passes_a_call_that_waits_for_memory() {
    let mut simulation = Simulation::new();
    simulation.add("a", simulation.call(), 960.0, 1000);
    simulation.step();
    let later = [1000, 200, 40].map(|bytes| simulation.add("b", simulation.call(), 1.0, bytes));
    assert_eq!(
        later.map(|number| simulation.state(number)),
        [State::Waiting, State::Waiting, State::Running]
    );
}
