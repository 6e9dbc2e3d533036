# The waker's image. Build it in an archive that scripts/package made on Linux, on a base whose C
# library is no older than that machine's.
FROM debian:stable-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
COPY hookspin /usr/local/bin/
USER 65534
ENTRYPOINT ["hookspin"]
