#!/usr/bin/env bash
# Runs a private PostgreSQL on loopback, for tests. As root, it installs Debian's if there is none.
#
#   eval "$(scripts/postgres.sh start DIR)"     makes it if it isn't there, and prints `export` lines
#   scripts/postgres.sh restart DIR [MODE]      MODE is pg_ctl's: fast, or immediate for a crash
#   scripts/postgres.sh stop DIR [MODE]
#
# As root it runs as `nobody`, who must be able to reach DIR.
set -euo pipefail

usage='usage: scripts/postgres.sh start|stop|restart DIR [MODE]'
command=${1:?$usage}
dir=$(realpath -m "${2:?$usage}")
mode=${3:-fast}

find_programs() {
  printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -1 | xargs dirname
}
if ! command -v initdb >/dev/null; then
  if [[ ! -d $(find_programs) ]]; then
    (apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y postgresql openssl) >&2
  fi
  PATH=$(find_programs):$PATH
fi

# PostgreSQL refuses to run as root.
as_owner() {
  if ((EUID == 0)); then setpriv --reuid nobody --regid nogroup --clear-groups "$@"; else "$@"; fi
}

control() {
  as_owner pg_ctl --pgdata data --log log --silent --wait "$@" >&2
}

# The server's certificate is for `localhost` only, and is signed by ca.pem.
create() {
  ((EUID != 0)) || chown nobody:nogroup .
  as_owner openssl rand -hex -out password 16
  as_owner chmod 600 password
  # A collation that isn't the order of bytes, as most databases have.
  as_owner initdb --pgdata data --username holdline --pwfile password --auth password \
    --encoding UTF8 --locale C --locale-provider icu --icu-locale en --no-sync >/dev/null
  local certify=(as_owner openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc)
  "${certify[@]}" -subj /CN=ca -keyout ca.key -out ca.pem 2>>openssl.log
  "${certify[@]}" -subj /CN=localhost -keyout data/server.key -out data/server.crt \
    -CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:localhost \
    -addext basicConstraints=CA:FALSE 2>>openssl.log
  printf '%s\n' "listen_addresses = '127.0.0.1'" "unix_socket_directories = ''" \
    'max_connections = 200' 'ssl = on' >>data/postgresql.conf
  # SCRAM is slow in a debug build, so only the few connections over TLS use it.
  printf '%s\n' 'hostssl all all 127.0.0.1/32 scram-sha-256' 'host all all 127.0.0.1/32 password' \
    >data/pg_hba.conf
  # Below the ports that outgoing connections take, so that it is still free after a restart.
  for _ in {1..20}; do
    echo $((20000 + RANDOM % 10000)) >port
    echo "port = $(<port)" >>data/postgresql.conf
    control start && return
  done
  cat log >&2
  return 1
}

case $command in
start)
  mkdir -p "$dir"
  cd "$dir"
  if [[ ! -f port ]]; then create; elif ! control status >/dev/null 2>&1; then control start; fi
  printf 'export %s=%q\n' \
    HOLDLINE_TEST_POSTGRES "postgres://holdline:$(<password)@127.0.0.1:$(<port)/postgres" \
    HOLDLINE_TEST_POSTGRES_CA "$dir/ca.pem"
  ;;
stop | restart)
  cd "$dir"
  control "$command" --mode "$mode"
  ;;
*)
  echo "$usage" >&2
  exit 2
  ;;
esac
