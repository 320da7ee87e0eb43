# A node, a second worker, PostgreSQL and Orthanc. docs/operating.md says what to put in secrets/.
name: qcnode

x-qcnode: &qcnode
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  environment: {TZ: "${TZ:-UTC}"}
  secrets: [database_password, web_certificate, web_key]
  volumes:
    - data:/var/lib/qcnode
    - ./config.toml:/etc/qcnode/config.toml:ro
  depends_on:
    database: {condition: service_healthy}

services:
  node:
    <<: *qcnode
    hostname: node
    ports: ["127.0.0.1:11112:11112", "127.0.0.1:8443:8080"]
  worker:
    <<: *qcnode
    hostname: worker
    command: [worker]
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: qcnode
      POSTGRES_PASSWORD_FILE: /run/secrets/database_password
    secrets: [database_password]
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=qcnode]
      interval: 5s
  archive:
    image: orthancteam/orthanc:24.12.0
    restart: unless-stopped
    environment:
      ORTHANC__DICOM_MODALITIES: '{"qcnode": ["QCNODE", "node", 11112]}'
    secrets:
      - {source: archive_users, target: users.json}
    ports: ["127.0.0.1:8042:8042"]
    volumes: ["archive:/var/lib/orthanc/db"]

volumes: {data: {}, database: {}, archive: {}}

secrets:
  database_password: {file: secrets/database_password}
  web_certificate: {file: secrets/web.pem}
  web_key: {file: secrets/web.key}
  archive_users: {file: secrets/archive-users.json}
