//! Batches that run in the background.

use std::ops::RangeInclusive;

use actix_web::http::header;
use actix_web::web::{Data, Path, Query, ReqData};
use actix_web::{HttpRequest, HttpResponse, delete, get, post, rt};
use snell_api::wire::reply::{JobList, JobReply, JobStatus, Page};
use snell_api::wire::request::{BatchRequest, MAX_ITEMS};
use snell_api::wire::{ApiError, json};
use uuid::Uuid;

use super::pricing::{BATCH_EXAMPLE, example};
use crate::engine::Call;
use crate::http::error::HttpError;
use crate::http::reply::send;
use crate::jobs::{Jobs, Submission, Terms, no_such_job};
use crate::owner::Owner;

const IDEMPOTENCY_KEY: &str = "Idempotency-Key";
/// Of the results on a page.
const DEFAULT_LIMIT: usize = 1000;
/// Of the jobs in a list: the default and the most.
const LIST_LIMITS: (usize, usize) = (100, 1000);

/// Submit a batch as a job.
///
/// The job is stored before the reply, and survives crashes. Its items may have time limits of up to a day.
#[utoipa::path(
    tag = "jobs",
    params((
        "Idempotency-Key" = Option<String>, Header, nullable = false, min_length = 1, max_length = 255,
        description = "Makes a retry safe: the same key and body give the first job again, for as long as it is kept.",
    )),
    request_body(content = BatchRequest, example = json!(example(BATCH_EXAMPLE))),
    responses((
        status = ACCEPTED, description = "The job.", body = JobReply,
        headers(("Location" = String, description = "The job's path.")),
    ))
)]
#[post("/v1/jobs")]
pub async fn submit_job(
    request: HttpRequest,
    (jobs, terms): (Data<Jobs>, Data<Terms>),
    mut call: Call,
) -> Result<HttpResponse, HttpError> {
    let key = idempotency_key(&request)?;
    let submission = call.check(move |body, _| Submission::read(body, key)).await?;
    // A task of its own, so that a client which hangs up does not leave half a job.
    let submitted = rt::spawn(async move {
        let job = jobs.submit(call.owner, submission, **terms).await;
        drop(call);
        job
    });
    let job = submitted.await.map_err(ApiError::internal)??;
    Ok(HttpResponse::Accepted().insert_header((header::LOCATION, format!("/v1/jobs/{}", job.id))).json(job))
}

/// List the jobs of this API key.
///
/// The newest comes first. Follow `next_cursor` until it is absent.
#[utoipa::path(
    tag = "jobs",
    params(
        ("status" = Option<JobStatus>, Query, nullable = false, description = "Only jobs that stand so."),
        ("cursor" = Option<String>, Query, nullable = false, pattern = "^[0-9]{1,19}[.][0-9a-f]{32}$",
            description = "The `next_cursor` of the list before."),
        ("limit" = Option<usize>, Query, nullable = false, minimum = 1, maximum = 1000,
            description = "The most jobs. The default is 100."),
    ),
    responses((status = OK, description = "Jobs.", body = JobList))
)]
#[get("/v1/jobs")]
pub async fn list_jobs(
    request: HttpRequest,
    jobs: Data<Jobs>,
    call: Call,
) -> Result<HttpResponse, HttpError> {
    let [status, cursor, limit] = parameters(&request, ["status", "cursor", "limit"])?;
    let limit = whole("limit", limit, 1..=LIST_LIMITS.1)?.unwrap_or(LIST_LIMITS.0);
    let status = status.map(|name| serde_json::from_value::<JobStatus>(name.into())).transpose();
    let status = status.map_err(|error| ApiError::invalid("status", error.to_string()))?;
    let place = |cursor: String| {
        let place =
            cursor.split_once('.').and_then(|(created, id)| created.parse().ok().zip(id.parse().ok()));
        place.ok_or_else(|| ApiError::invalid("cursor", "must be the next_cursor of an earlier list"))
    };
    let after: Option<(u64, Uuid)> = cursor.map(place).transpose()?;

    let mut listed = jobs.list(call.owner).await?;
    listed.retain(|(created, job)| {
        status.is_none_or(|status| job.status == status)
            && after.is_none_or(|after| (*created, job.id) < after)
    });
    let last = listed.get(limit - 1).filter(|_| listed.len() > limit);
    let next_cursor = last.map(|(created, job)| format!("{created}.{}", job.id.simple()));
    let list = JobList { jobs: listed.into_iter().take(limit).map(|(_, job)| job).collect(), next_cursor };
    send(&request, call, vec![json::write(&list)?]).await
}

/// See how a job stands.
#[utoipa::path(
    tag = "jobs",
    params(("id" = String, Path, format = "uuid", description = "The job's.")),
    responses((status = OK, description = "The job.", body = JobReply))
)]
#[get("/v1/jobs/{id}")]
pub async fn job_status(
    jobs: Data<Jobs>,
    owner: ReqData<Owner>,
    id: Path<String>,
) -> Result<HttpResponse, HttpError> {
    Ok(HttpResponse::Ok().json(jobs.status(*owner, job_id(&id)?).await?))
}

/// Read a page of a job's results.
///
/// This works while the job runs. Follow `next_offset` until it is absent.
#[utoipa::path(
    tag = "jobs",
    params(
        ("id" = String, Path, format = "uuid", description = "The job's."),
        ("offset" = Option<usize>, Query, nullable = false, maximum = 100_000,
            description = "The position of the first item. The default is 0."),
        ("limit" = Option<usize>, Query, nullable = false, minimum = 1, maximum = 100_000,
            description = "The most results. The default is 1,000. A page also ends at 16 MiB, or sooner on a small service."),
    ),
    responses((status = OK, description = "Results in order.", body = Page))
)]
#[get("/v1/jobs/{id}/results")]
pub async fn job_results(
    request: HttpRequest,
    jobs: Data<Jobs>,
    id: Path<String>,
    call: Call,
) -> Result<HttpResponse, HttpError> {
    let [offset, limit] = parameters(&request, ["offset", "limit"])?;
    let offset = whole("offset", offset, 0..=MAX_ITEMS)?.unwrap_or(0);
    let limit = whole("limit", limit, 1..=MAX_ITEMS)?.unwrap_or(DEFAULT_LIMIT);
    let bytes = call.engine.capacity().page_bytes();
    let page = json::write(&jobs.results(call.owner, job_id(&id)?, offset, limit, bytes).await?)?;
    send(&request, call, vec![page]).await
}

/// Cancel a job.
///
/// Its results so far can still be read. A job that has ended stays as it is.
#[utoipa::path(
    tag = "jobs",
    params(
        ("id" = String, Path, format = "uuid", description = "The job's."),
        ("erase" = Option<bool>, Query, nullable = false,
            description = "`true` also removes the job and its results at once."),
    ),
    responses((status = OK, description = "The job.", body = JobReply))
)]
#[delete("/v1/jobs/{id}")]
pub async fn cancel_job(
    request: HttpRequest,
    jobs: Data<Jobs>,
    owner: ReqData<Owner>,
    id: Path<String>,
) -> Result<HttpResponse, HttpError> {
    let [erase] = parameters(&request, ["erase"])?;
    let erase = erase.map_or(Ok(false), |text| text.parse());
    let erase = erase.map_err(|_| ApiError::invalid("erase", "must be true or false"))?;
    Ok(HttpResponse::Ok().json(jobs.cancel(*owner, job_id(&id)?, erase).await?))
}

fn job_id(text: &str) -> Result<Uuid, ApiError> {
    text.parse().map_err(|_| no_such_job())
}

fn idempotency_key(request: &HttpRequest) -> Result<Option<Vec<u8>>, ApiError> {
    match request.headers().get_all(IDEMPOTENCY_KEY).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [key] if (1..=255).contains(&key.len()) => Ok(Some(key.as_bytes().into())),
        _ => Err(ApiError::invalid(IDEMPOTENCY_KEY, "must be given once, with 1 to 255 bytes")),
    }
}

/// The values of these parameters of the query. Any other is refused.
fn parameters<const N: usize>(
    request: &HttpRequest,
    names: [&str; N],
) -> Result<[Option<String>; N], ApiError> {
    let pairs = Query::<Vec<(String, String)>>::from_query(request.query_string());
    let mut values = [const { None }; N];
    for (name, value) in pairs.map_err(|error| ApiError::invalid("", error.to_string()))?.0 {
        match names.iter().position(|known| *known == name) {
            None => {
                return Err(ApiError::invalid(name, format!("is unknown: expected {}", names.join(" or "))));
            }
            Some(place) if values[place].is_some() => return Err(ApiError::invalid(name, "is given twice")),
            Some(place) => values[place] = Some(value),
        }
    }
    Ok(values)
}

fn whole(name: &str, text: Option<String>, range: RangeInclusive<usize>) -> Result<Option<usize>, ApiError> {
    let refusal = || {
        ApiError::invalid(name, format!("must be a whole number from {} to {}", range.start(), range.end()))
    };
    text.map(|text| text.parse().ok().filter(|number| range.contains(number)).ok_or_else(refusal)).transpose()
}
