# Build from the repository's root: docker build -f docker/Dockerfile -t snell .
ARG BUILD_IMAGE=rust:1.95-slim-bookworm
ARG RUN_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /source
COPY . .
RUN cargo install --path . --locked --root /installed

FROM ${RUN_IMAGE}
COPY --from=build /installed/bin/snell /usr/local/bin/snell
# For TLS with NATS. The official build images have this bundle, and the slim base has none.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
RUN install -d -o 10001 -g 10001 -m 700 /var/lib/snell
USER 10001:10001
# On this address the service starts only with SNELL_API_KEYS or SNELL_NO_AUTH.
ENV SNELL_BIND=0.0.0.0:8080
# So jobs go to /var/lib/snell, unless SNELL_NATS is set.
ENV XDG_STATE_HOME=/var/lib
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=3s CMD ["snell", "health"]
ENTRYPOINT ["snell"]
CMD ["serve"]
