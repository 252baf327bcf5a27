#!/bin/sh
# Writes the secrets of compose.yaml to .env beside it. It keeps those that are there, since the
# database's volume needs its password.
set -eu
umask 077
file=$(dirname "$0")/.env
touch "$file"
for name in ADMIN_KEY SERVICE_KEY RAY_TOKEN POSTGRES_PASSWORD REDIS_PASSWORD QDRANT_API_KEY \
  GRAFANA_PASSWORD; do
  grep -q "^$name=" "$file" || echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')" >>"$file"
done
echo "The secrets are in $file"
