//! Batches that run in the background.

use std::ops::RangeInclusive;

use actix_web::http::header;
use actix_web::web::{Data, Path, Query, ReqData};
use actix_web::{HttpRequest, HttpResponse, delete, get, post, rt};
use snell_api::wire::reply::{JobReply, Page};
use snell_api::wire::request::{BatchRequest, MAX_ITEMS};
use snell_api::wire::{ApiError, json};
use uuid::Uuid;

use super::pricing::{BATCH_EXAMPLE, example, ok};
use crate::engine::{Body, Call, Engine};
use crate::http::error::HttpError;
use crate::jobs::{Jobs, Owner, Submission, Terms, no_such_job};

const IDEMPOTENCY_KEY: &str = "Idempotency-Key";
const DEFAULT_LIMIT: usize = 1000;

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
    (engine, jobs, terms): (Data<Engine>, Data<Jobs>, Data<Terms>),
    owner: ReqData<Owner>,
    body: Body,
) -> Result<HttpResponse, HttpError> {
    let (key, owner) = (idempotency_key(&request)?, *owner);
    // A task of its own, so that a client which hangs up does not leave half a job.
    let submitted = rt::spawn(async move {
        let (_call, submission) = Call::open(&engine, body, move |body| Submission::read(body, key)).await?;
        jobs.submit(owner, submission, **terms).await
    });
    let job = submitted.await.map_err(ApiError::internal)??;
    Ok(HttpResponse::Accepted().insert_header((header::LOCATION, format!("/v1/jobs/{}", job.id))).json(job))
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
            description = "The most results. The default is 1,000. A page also ends at 16 MiB."),
    ),
    responses((status = OK, description = "Results in order.", body = Page))
)]
#[get("/v1/jobs/{id}/results")]
pub async fn job_results(
    request: HttpRequest,
    jobs: Data<Jobs>,
    owner: ReqData<Owner>,
    id: Path<String>,
) -> Result<HttpResponse, HttpError> {
    let [offset, limit] = parameters(&request, ["offset", "limit"])?;
    let offset = whole("offset", offset, 0..=MAX_ITEMS)?.unwrap_or(0);
    let limit = whole("limit", limit, 1..=MAX_ITEMS)?.unwrap_or(DEFAULT_LIMIT);
    Ok(ok(json::write(&jobs.results(*owner, job_id(&id)?, offset, limit).await?)?))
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
