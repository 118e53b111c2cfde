# BUILD_BASE is a Debian or Ubuntu image whose cc and g++ are GCC 16. BASE is the same release of
# that distribution, so that it has the libraries that the package was linked against.
ARG BUILD_BASE=gcc:16-trixie
ARG BASE=debian:13-slim

FROM ${BUILD_BASE} AS build
WORKDIR /src
COPY docker/install-packages docker/packages.txt docker/
RUN docker/install-packages build deb
COPY . .
RUN make -j"$(nproc)" deb

# The package names the libraries that it needs, which differ from one base to the next.
FROM ${BASE}
COPY --from=build /src/build/mdpd_*.deb /tmp/
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /tmp/mdpd_*.deb \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* /tmp/mdpd_*.deb \
    && useradd --uid 10001 --no-create-home --home-dir /var/lib/mdpd --shell /usr/sbin/nologin mdpd \
    && install -d -m 700 -o mdpd -g mdpd /var/lib/mdpd

ENV MDPD_LISTEN=0.0.0.0:8080 MDPD_DATA_DIR=/var/lib/mdpd
USER 10001
VOLUME /var/lib/mdpd
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD ["mdpd", "health"]
ENTRYPOINT ["mdpd"]
CMD ["serve"]
