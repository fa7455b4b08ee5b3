# Charter's server, for a database outside the container. No container engine has run this file.
# From the root of a clone: docker build -f docs/examples/Dockerfile -t charter .
FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
# The history comes too, since Go reads the version from it.
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /charter ./cmd/charter

FROM debian:trixie-slim
# curl is for a health check, and psql for `charter sql`.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl postgresql-client \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /var/lib/charter --shell /usr/sbin/nologin charter \
 && install -d -o charter -g charter -m 0700 /var/lib/charter
COPY --from=build /charter /usr/bin/charter
USER 10001:10001
ENV CHARTER_DATA_DIR=/var/lib/charter
VOLUME /var/lib/charter
EXPOSE 7420 7421
ENTRYPOINT ["charter"]
# This refuses to start until you add --tls-cert and --tls-key, or --plaintext.
CMD ["serve", "--listen", ":7420", "--http", ":7421"]
