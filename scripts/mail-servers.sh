#!/usr/bin/env bash
# Runs Debian's Exim (SMTP) and Dovecot (IMAP) on loopback for tests, with all their state in DIR.
#
#   scripts/mail-servers.sh install               once, before servers are started side by side
#   eval "$(scripts/mail-servers.sh start DIR)"   sets SMTP_URL, IMAP_URL and more
#   scripts/mail-servers.sh stop-smtp DIR         an outage...
#   scripts/mail-servers.sh start-smtp DIR        ...and its end, on the same port
#   scripts/mail-servers.sh stop DIR
#
# The mailboxes are support@example.test and person@example.test, each also with +anything. Mail to
# gone@example.test is accepted and then bounced; every other recipient is refused with 550.
# SMTPS_URL and IMAPS_URL use TLS from the start, and the *_STARTTLS_URLs upgrade to it. The
# certificate is signed by MAIL_CA_FILE, and is not good for the name `localhost`.
# It needs root, and the user `mail` must be able to reach DIR. It installs what is missing.
set -euo pipefail
PATH=$PATH:/usr/sbin
PASSWORD=not-a-secret
# Linux takes this to mean loopback. Holdline doesn't, and so insists on STARTTLS.
AS_IF_REMOTE=0.0.0.0

fail() {
  echo "$0: $1" >&2
  exit 1
}

install_servers() {
  command -v exim4 >/dev/null && command -v openssl >/dev/null && [[ -x /usr/lib/dovecot/imap ]] && return
  apt-get update
  # Debian starts a service when it is installed, unless this file says no.
  if [[ ! -e /usr/sbin/policy-rc.d ]]; then
    trap 'rm /usr/sbin/policy-rc.d' EXIT
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin /usr/sbin/policy-rc.d
  fi
  DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends dovecot-imapd exim4-daemon-light openssl
}

listening() { (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# Below the ports that the kernel hands out, so that no client takes it during an outage.
free_port() {
  local port
  for port in $(shuf -i "$1" -n 50); do
    grep -qs ":$(printf %04X "$port") " /proc/net/tcp /proc/net/tcp6 || { echo "$port" && return; }
  done
  fail "no free port in $1"
}

wait_until() {
  for _ in {1..200}; do
    "$@" && return
    sleep 0.05
  done
  fail "gave up waiting for: $* (the logs are in $dir)"
}

# Whether the process in this pid file is one of our servers: they name DIR in their arguments.
running() { [[ -s $1 ]] && grep -qsaF "$dir/" "/proc/$(<"$1")/cmdline"; }
stopped() { ! running "$1"; }

stop_server() {
  running "$1" || return 0
  kill "$(<"$1")"
  wait_until stopped "$1"
}

certify() {
  local request=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc)
  "${request[@]}" -subj /CN=ca -keyout "$dir/ca.key" -out "$dir/ca.pem"
  "${request[@]}" -subj /CN=mail -keyout "$dir/key.pem" -out "$dir/certificate.pem" \
    -CA "$dir/ca.pem" -CAkey "$dir/ca.key" -addext basicConstraints=CA:FALSE \
    -addext "subjectAltName=IP:127.0.0.1,IP:$AS_IF_REMOTE"
  chown mail "$dir/key.pem"
}

configure() {
  install -d "$dir"
  install -d -o mail -g mail "$dir/mail" "$dir/exim"
  runuser -u mail -- test -w "$dir/mail" || fail "the user mail can't reach $dir"
  [[ -s $dir/ports ]] || for range in 20000-22499 22500-24999 25000-27499 27500-29999; do free_port $range; done | xargs >"$dir/ports"
  read -r smtp_port smtps_port imap_port imaps_port <"$dir/ports"
  [[ -s $dir/certificate.pem ]] || certify 2>>"$dir/start.log"
  printf "%s@example.test:{PLAIN}$PASSWORD\n" support person >"$dir/users"

  cat >"$dir/exim.conf" <<EOF
primary_hostname = example.test
exim_user = mail
exim_group = mail
keep_environment =
spool_directory = $dir/exim
log_file_path = $dir/exim/%s.log
pid_file_path = $dir/exim/pid
notifier_socket = $dir/exim/notify
local_interfaces = 127.0.0.1
daemon_smtp_ports = $smtp_port : $smtps_port
tls_on_connect_ports = $smtps_port
tls_certificate = $dir/certificate.pem
tls_privatekey = $dir/key.pem
smtp_accept_max = 200
acl_smtp_rcpt = recipient

begin acl
recipient:
  accept domains = example.test
         local_parts = \N^(support|person|gone)(\+.*)?\$\N
  deny message = 5.1.1 No such user

begin routers
mailbox:
  driver = accept
  domains = example.test
  local_part_suffix = +*
  local_part_suffix_optional
  local_parts = support : person
  transport = maildir

begin transports
maildir:
  driver = appendfile
  maildir_format
  directory = $dir/mail/\$local_part_data
  user = mail
  envelope_to_add
  return_path_add

begin authenticators
plain:
  driver = plaintext
  public_name = PLAIN
  server_prompts = :
  server_condition = \${if eq{\$auth3}{$PASSWORD}}
EOF

  cat >"$dir/dovecot.conf" <<EOF
protocols = imap
listen = 127.0.0.1
base_dir = $dir/dovecot
state_dir = $dir/dovecot-state
log_path = $dir/dovecot.log
ssl_cert = <$dir/certificate.pem
ssl_key = <$dir/key.pem
auth_failure_delay = 0
first_valid_uid = 1
mail_location = maildir:$dir/mail/%n
passdb {
  driver = passwd-file
  args = $dir/users
}
userdb {
  driver = static
  args = uid=mail gid=mail home=$dir/mail/%n
}
service anvil {
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
service imap-login {
  inet_listener imap {
    port = $imap_port
  }
  inet_listener imaps {
    port = $imaps_port
  }
}
EOF
}

start_smtp() {
  read -r smtp_port _ <"$dir/ports"
  running "$dir/exim/pid" || exim4 -C "$dir/exim.conf" -bd </dev/null &>>"$dir/start.log" || fail "$(<"$dir/start.log")"
  wait_until listening "$smtp_port"
  wait_until running "$dir/exim/pid"
}

start_imap() {
  running "$dir/dovecot/master.pid" || dovecot -c "$dir/dovecot.conf" </dev/null &>>"$dir/start.log" || fail "$(<"$dir/start.log")"
  wait_until listening "$imap_port"
}

[[ $* != install ]] || { install_servers; exit; }
usage="give start, stop, start-smtp or stop-smtp, and a folder"
[[ $# == 2 ]] || fail "$usage"
dir=$(realpath -m "$2")
[[ $dir =~ ^[[:alnum:]/._-]+$ ]] || fail "the servers' settings can't hold a folder named $dir"
[[ $EUID == 0 ]] || fail "the servers must be started and stopped by root"

case $1 in
start)
  install_servers >&2
  configure
  start_smtp
  start_imap
  support=support%40example.test:$PASSWORD
  printf 'export %s\n' \
    "SMTP_URL=smtp://$support@127.0.0.1:$smtp_port" \
    "IMAP_URL=imap://$support@127.0.0.1:$imap_port" \
    "PERSON_IMAP_URL=imap://person%40example.test:$PASSWORD@127.0.0.1:$imap_port" \
    "SMTPS_URL=smtps://$support@127.0.0.1:$smtps_port" \
    "IMAPS_URL=imaps://$support@127.0.0.1:$imaps_port" \
    "SMTP_STARTTLS_URL=smtp://$support@$AS_IF_REMOTE:$smtp_port" \
    "IMAP_STARTTLS_URL=imap://$support@$AS_IF_REMOTE:$imap_port" \
    "MAIL_CA_FILE=$dir/ca.pem"
  ;;
start-smtp) start_smtp ;;
stop-smtp) stop_server "$dir/exim/pid" ;;
stop)
  stop_server "$dir/exim/pid"
  stop_server "$dir/dovecot/master.pid"
  ;;
*) fail "$usage" ;;
esac
