# The image for tfjob.yaml. Build it from the root of the repository.
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -o /fashion ./examples/fashion

FROM debian:stable-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates dataset-fashion-mnist \
  && rm -rf /var/lib/apt/lists
COPY --from=build /fashion /fashion
ENTRYPOINT ["/fashion"]
