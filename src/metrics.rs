//! Prometheus metrics. Every label comes from a fixed set, never from a request.

use std::sync::LazyLock;

use prometheus::core::Collector;
use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts,
};
use snell_api::tasks::Observer;
use snell_api::wire::Code;
use snell_api::wire::reply::{ItemReply, PriceReply};
use snell_pricing::Method;

pub static METRICS: LazyLock<Metrics> =
    LazyLock::new(|| Metrics::register().expect("metrics have valid, distinct names"));

const SECONDS: &[f64] =
    &[1e-5, 1e-4, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1., 2.5, 5., 10., 30., 60.];
const RATIOS: &[f64] = &[0.125, 0.25, 0.5, 0.8, 1.0, 1.25, 2.0, 4.0, 8.0];

pub struct Metrics {
    pub requests: IntCounterVec,
    pub request_seconds: HistogramVec,
    pub refusals: IntCounterVec,
    pub cancellations: IntCounter,
    rule_lookups: IntCounterVec,
    rule_cache_bytes: IntGauge,
    pub request_memory_bytes: IntGauge,
    pub memory_budget_bytes: IntGauge,
    pub job_store_up: IntGauge,
    pub jobs_open: IntGauge,
    pub job_items_waiting: IntGauge,
    pub job_items_given_up: IntCounter,
    /// Priced, priced wider than asked, and failed.
    items: [IntCounter; 3],
    pricing_seconds: HistogramVec,
    cost_ratio: HistogramVec,
    unconverged: IntCounterVec,
    queued: IntGaugeVec,
    running: IntGaugeVec,
    queue_seconds: HistogramVec,
}

pub struct LaneMetrics {
    pub queued: IntGauge,
    pub running: IntGauge,
    pub wait: Histogram,
}

impl Metrics {
    fn register() -> prometheus::Result<Self> {
        let counter = |name, help| registered(IntCounter::new(name, help)?);
        let gauge = |name, help| registered(IntGauge::new(name, help)?);
        let counters = |name, help, labels| registered(IntCounterVec::new(Opts::new(name, help), labels)?);
        let gauges = |name, help| registered(IntGaugeVec::new(Opts::new(name, help), &["lane"])?);
        let histograms = |name, help, label, buckets: &[f64]| {
            registered(HistogramVec::new(HistogramOpts::new(name, help).buckets(buckets.into()), &[label])?)
        };
        let items = counters("snell_batch_items_total", "Items of batches.", &["outcome"])?;
        let metrics = Self {
            requests: counters("snell_http_requests_total", "Requests ended.", &["route", "status"])?,
            request_seconds: histograms("snell_http_duration_seconds", "Time to reply.", "route", SECONDS)?,
            refusals: counters("snell_refusals_total", "Error replies.", &["code"])?,
            cancellations: counter("snell_cancellations_total", "Clients that hung up before the reply.")?,
            rule_lookups: counters("snell_rule_lookups_total", "Exercise rules asked for.", &["result"])?,
            rule_cache_bytes: gauge("snell_rule_cache_bytes", "Size of the kept exercise rules.")?,
            request_memory_bytes: gauge("snell_request_memory_bytes", "Reserved for requests and replies.")?,
            memory_budget_bytes: gauge("snell_memory_budget_bytes", "The memory budget.")?,
            job_store_up: gauge("snell_job_store_up", "1 while the job store works.")?,
            jobs_open: gauge("snell_jobs_open", "Unfinished jobs in the store.")?,
            job_items_waiting: gauge("snell_job_items_waiting", "Unfinished items of those jobs.")?,
            job_items_given_up: counter(
                "snell_job_items_given_up_total",
                "Items that kept killing processes.",
            )?,
            items: ["priced", "unconverged", "failed"].map(|outcome| items.with_label_values(&[outcome])),
            pricing_seconds: histograms(
                "snell_pricing_duration_seconds",
                "Pricing time.",
                "method",
                SECONDS,
            )?,
            cost_ratio: histograms(
                "snell_cost_ratio",
                "Pricing time over predicted time.",
                "method",
                RATIOS,
            )?,
            unconverged: counters("snell_unconverged_total", "Prices wider than asked.", &["method"])?,
            queued: gauges("snell_queue_depth", "Work that waits to start.")?,
            running: gauges("snell_running_tasks", "Work that has started, running or paused.")?,
            queue_seconds: histograms("snell_queue_wait_seconds", "Wait before the start.", "lane", SECONDS)?,
        };
        // `rate` misses the first event of a series that did not start at zero.
        for code in Code::ALL {
            metrics.refusals.with_label_values(&[code.name()]);
        }
        for method in Method::SAMPLED.into_iter().chain(Method::DETERMINISTIC) {
            metrics.unconverged.with_label_values(&[method.name()]);
            metrics.pricing_seconds.with_label_values(&[method.name()]);
        }
        for lane in ["intake", "cheap", "heavy", "spare"] {
            metrics.lane(lane);
        }
        Ok(metrics)
    }

    pub fn lane(&self, name: &str) -> LaneMetrics {
        LaneMetrics {
            queued: self.queued.with_label_values(&[name]),
            running: self.running.with_label_values(&[name]),
            wait: self.queue_seconds.with_label_values(&[name]),
        }
    }

    pub fn record_price(&self, reply: &PriceReply) {
        let (method, cost) = ([reply.method.name()], &reply.cost);
        self.pricing_seconds.with_label_values(&method).observe(cost.elapsed_ms / 1e3);
        self.unconverged.with_label_values(&method).inc_by(u64::from(!reply.converged));
        // A shorter price is timed by its cold caches, not by its work.
        if cost.predicted_ms >= 1.0 {
            self.cost_ratio.with_label_values(&method).observe(cost.elapsed_ms / cost.predicted_ms);
        }
    }
}

impl Observer for Metrics {
    /// Items stay out of the histograms, where one batch would drown a day of single prices.
    fn item_ended(&self, reply: &ItemReply) {
        if let Some(cause) = reply.error.as_ref().and_then(|error| error.cause.as_deref()) {
            tracing::error!(cause, "an item of a batch failed");
            self.refusals.with_label_values(&[Code::Internal.name()]).inc();
        }
        self.items[reply.result.as_ref().map_or(2, |price| usize::from(!price.converged))].inc();
    }

    fn rule_sought(&self, found: bool) {
        self.rule_lookups.with_label_values(&[if found { "hit" } else { "miss" }]).inc();
    }

    fn rule_fitted(&self, cache_bytes: usize) {
        self.rule_cache_bytes.set(cache_bytes as i64);
    }
}

fn registered<C: Collector + Clone + 'static>(metric: C) -> prometheus::Result<C> {
    prometheus::register(Box::new(metric.clone())).map(|()| metric)
}

/// Keeps a gauge higher by one for as long as it lives.
pub struct Raised(IntGauge);

impl Raised {
    pub fn new(gauge: &IntGauge) -> Self {
        gauge.inc();
        Self(gauge.clone())
    }
}

impl Drop for Raised {
    fn drop(&mut self) {
        self.0.dec();
    }
}
