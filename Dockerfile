FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN make install PREFIX=/image VERSION="$VERSION" \
 && cmd/pact/packaging/notices >/image/NOTICES \
 && cp LICENSE /image \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /image/tmp \
 && install -d -m 700 -o 65532 -g 65532 /image/pact-data

FROM scratch
COPY --from=build /image /
USER 65532:65532
# The default data folder, so that no command needs --data. `pact setup` makes the keys there.
WORKDIR /
VOLUME /pact-data
EXPOSE 8402
ENTRYPOINT ["/bin/pact"]
CMD ["serve", "--listen", "0.0.0.0:8402"]
