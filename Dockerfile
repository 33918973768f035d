# The build stage runs on the builder's own architecture, and cross-compiles for any other.
ARG BASE_IMAGE=debian:12-slim

FROM --platform=$BUILDPLATFORM $BASE_IMAGE AS build
ARG TARGETARCH
WORKDIR /src
COPY scripts/build-for-image scripts/install-packages scripts/lib.sh scripts/
RUN scripts/build-for-image packages $TARGETARCH
COPY . .
RUN scripts/build-for-image binary $TARGETARCH && scripts/stage-image build/cgmeter /image

FROM scratch
COPY --from=build /image /
LABEL org.opencontainers.image.title="cgmeter" \
      org.opencontainers.image.description="Container metrics and perf counters for Prometheus" \
      org.opencontainers.image.licenses="Apache-2.0"
# Loopback, the default elsewhere, can't be reached from outside a container.
ENV PATH=/usr/bin CGMETER_LISTEN_ADDRESS=:8080
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=10s --start-period=10s CMD ["/usr/bin/cgmeter", "health"]
ENTRYPOINT ["/usr/bin/cgmeter"]
