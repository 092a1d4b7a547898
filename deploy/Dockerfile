# One image for the server, the worker and the agent. It writes only to /var/lib/boatyard and /tmp.
# Build from the root of the repository: docker build -f deploy/Dockerfile .
FROM python:3.12-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/boatyard \
 && /opt/boatyard/bin/pip install --no-cache-dir --constraint constraints.txt \
    '.[azure,digitalocean,postgres,vsphere]'
# A mirror of conda-forge, if you need one.
ARG BOATYARD_CHANNEL
RUN /opt/boatyard/bin/python deploy/copy_programs.py /opt/boatyard/programs

FROM python:3.12-slim-bookworm
# Add-ons from git need git and ssh, and tini reaps what those leave behind.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
 && rm -rf /var/lib/apt/lists/*
RUN groupadd --gid 10001 boatyard \
 && useradd --uid 10001 --gid 10001 --create-home --home-dir /var/lib/boatyard boatyard
COPY --from=build /opt/boatyard /opt/boatyard
ENV PATH=/opt/boatyard/bin:$PATH \
    BOATYARD_HOME=/var/lib/boatyard \
    BOATYARD_CACHE=/var/lib/boatyard/cache \
    BOATYARD_PROGRAMS=/opt/boatyard/programs
USER 10001:10001
EXPOSE 8440
ENTRYPOINT ["tini", "--", "boatyard"]
CMD ["server", "--host", "0.0.0.0"]
