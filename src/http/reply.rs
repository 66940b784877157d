//! Sending JSON: compressed where that is asked for, and held in reserved memory until the client has read it.

use std::io::{self, Write};
use std::sync::Arc;

use actix_web::body::SizedStream;
use actix_web::http::header::{self, AcceptEncoding, ContentType, Encoding};
use actix_web::web::Bytes;
use actix_web::{HttpMessage, HttpRequest, HttpResponse, rt};
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};
use futures_util::stream;
use rayon::prelude::*;
use snell_api::wire::ApiError;
use snell_pricing::Watch;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::body::{PROGRESS_BYTES, TRANSFER_TIME};
use super::error::HttpError;
use crate::engine::{Call, Reservation};

/// A shorter reply is sent as it is, at once.
const LARGE_BYTES: usize = 16 << 10;
/// RFC 1952: deflate, with no name and no time.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// RFC 1951: a final block without data.
const DEFLATE_END: [u8; 2] = [3, 0];

/// The JSON comes in pieces, since joining them would be slow and double the memory.
pub async fn send(
    request: &HttpRequest,
    mut call: Call,
    pieces: Vec<Vec<u8>>,
) -> Result<HttpResponse, HttpError> {
    let mut response = HttpResponse::Ok();
    response.content_type(ContentType::json());
    if length(&pieces) < LARGE_BYTES {
        return Ok(response.body(pieces.concat()));
    }
    response.insert_header((header::VARY, "Accept-Encoding"));
    call.reservation.resize(length(&pieces)).await?;

    let mut pieces = Arc::new(pieces);
    if accepts_gzip(request) {
        let plain = Arc::clone(&pieces);
        // A service that is too busy to compress the reply still sends it.
        if let Ok(packed) = call.process(length(&pieces), move |watch| gzip(&plain, watch)).await {
            response.insert_header((header::CONTENT_ENCODING, "gzip"));
            pieces = Arc::new(packed);
            call.reservation.try_resize(length(&pieces))?;
        }
    }
    let (sender, mut receiver) = mpsc::channel(1);
    let mut left = length(&pieces);
    let body = SizedStream::new(
        left as u64,
        stream::poll_fn(move |context| {
            receiver.poll_recv(context).map(|slice: Option<Bytes>| match slice {
                None if left > 0 => Some(Err(io::Error::other("the client did not read its reply"))),
                slice => slice.inspect(|slice| left -= slice.len()).map(Ok),
            })
        }),
    );
    rt::spawn(feed(pieces, call.reservation, sender));
    Ok(response.body(body))
}

/// A task of its own, because actix does not poll a body while the client is not reading.
async fn feed(pieces: Arc<Vec<Vec<u8>>>, reservation: Reservation, sender: mpsc::Sender<Bytes>) {
    for slice in pieces.iter().flat_map(|piece| piece.chunks(PROGRESS_BYTES)) {
        tokio::select! {
            biased;
            Ok(place) = sender.reserve() => place.send(Bytes::copy_from_slice(slice)),
            () = sender.closed() => return,
            () = reservation.stalled() => return,
            () = sleep_until(Instant::now() + TRANSFER_TIME) => return,
        }
    }
}

fn length(pieces: &[Vec<u8>]) -> usize {
    pieces.iter().map(Vec::len).sum()
}

fn accepts_gzip(request: &HttpRequest) -> bool {
    let offered = [Encoding::gzip(), Encoding::identity()];
    let accepted = request.get_header::<AcceptEncoding>();
    accepted.and_then(|accepted| accepted.negotiate(offered.iter())) == Some(Encoding::gzip())
}

/// One gzip member, compressed on all the threads: deflate streams that end in a flush can be put end to end.
fn gzip(pieces: &[Vec<u8>], watch: &Watch) -> Result<Vec<Vec<u8>>, ApiError> {
    let encoder = || DeflateEncoder::new(Vec::new(), Compression::fast());
    let slices: Vec<_> = pieces.iter().flat_map(|piece| piece.chunks(4 * PROGRESS_BYTES)).collect();
    let deflated = slices.into_par_iter().map_init(encoder, |encoder, slice| {
        watch.check()?;
        encoder
            .reset(Vec::new())
            .and_then(|_| encoder.write_all(slice))
            .and_then(|()| encoder.flush())
            .map_err(ApiError::internal)?;
        let mut checksum = Crc::new();
        checksum.update(slice);
        Ok((std::mem::take(encoder.get_mut()), checksum))
    });
    let (mut packed, mut total) = (vec![GZIP_HEADER.to_vec()], Crc::new());
    for (piece, checksum) in deflated.collect::<Result<Vec<_>, ApiError>>()? {
        packed.push(piece);
        total.combine(&checksum);
    }
    packed.push([&DEFLATE_END[..], &total.sum().to_le_bytes(), &total.amount().to_le_bytes()].concat());
    Ok(packed)
}
