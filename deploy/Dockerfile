# From the top of a checkout: docker build -f deploy/Dockerfile -t qcnode .
FROM python:3.11-slim-bookworm AS build
COPY pyproject.toml README.md LICENSE /source/
COPY qcnode /source/qcnode
COPY models /source/models
RUN python -m venv /opt/qcnode && /opt/qcnode/bin/pip install --no-cache-dir /source

FROM python:3.11-slim-bookworm
COPY --from=build /opt/qcnode /opt/qcnode
RUN useradd --system --uid 10001 qcnode && install -d -o qcnode -m 700 /var/lib/qcnode
USER 10001
ENV PATH=/opt/qcnode/bin:$PATH QCNODE_DATA_DIR=/var/lib/qcnode MPLCONFIGDIR=/tmp/matplotlib
WORKDIR /etc/qcnode
VOLUME /var/lib/qcnode
EXPOSE 11112 8080
ENTRYPOINT ["qcnode"]
CMD ["serve"]
