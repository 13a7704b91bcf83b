# Thin wrappers of the packages from `./run package`. From the checkout's root:
#   docker build -f docker/Dockerfile --target server -t bellhop-server build/packages
#   docker build -f docker/Dockerfile --target agent -t bellhop-agent build/packages
# The base must have a glibc as new as that of the machine that built the packages.
FROM debian:12-slim AS unpacked
WORKDIR /packages
COPY *.tar.gz ./
RUN for part in server agent; do \
      mkdir "/$part" && tar -xf "bellhop-$part"-*.tar.gz -C "/$part" --strip-components 1; \
    done

FROM debian:12-slim AS base
RUN useradd --system --uid 10001 --create-home --home-dir /var/lib/bellhop bellhop
ENV PATH=/opt/bellhop/bin:$PATH BELLHOP_CREDENTIALS=/etc/bellhop/credentials
USER 10001
WORKDIR /var/lib/bellhop
VOLUME /var/lib/bellhop

FROM base AS server
COPY --from=unpacked /server /opt/bellhop
ENV BELLHOP_DB=/var/lib/bellhop/maps.db
EXPOSE 50051 8443
HEALTHCHECK --interval=10s --start-period=60s CMD ["bellhop", "map", "list"]
ENTRYPOINT ["bellhop-server"]
CMD ["--listen", "0.0.0.0:50051", "--http", "0.0.0.0:8443", "--credentials", "/etc/bellhop/credentials"]

# Run it on the host's network, for DDS, with its configuration and credentials in /etc/bellhop. The volume holds its
# decision log and its replica.
FROM base AS agent
COPY --from=unpacked /agent /opt/bellhop
HEALTHCHECK --interval=10s --start-period=20s CMD ["bellhop", "status"]
ENTRYPOINT ["bellhop-agent"]
CMD ["--config", "/etc/bellhop/agent.yaml"]
