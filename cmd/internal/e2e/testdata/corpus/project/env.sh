# Every scenario's shell reads this. No program may look for the network.
export npm_config_offline=true npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false
export NO_UPDATE_NOTIFIER=1 GOPROXY=off GOTOOLCHAIN=local GOCACHE=/run/corpus/tools/go-cache CGO_ENABLED=0
export GRADLE_USER_HOME=$HOME/.gradle PGHOST=/tmp PGDATABASE=postgres GPG_TTY=$(tty)
alias gradle='gradle --offline --no-daemon'

# repo makes this folder a repository with one commit.
repo() {
	git init -qb main && git config user.name test && git config user.email test@localhost &&
		git add notes.txt && git commit -qm 'First commit'
}

# encrypt writes notes.txt.gpg, and has gpg ask for its passphrase through the named pinentry.
encrypt() {
	mkdir -m 700 .gnupg && echo "pinentry-program /usr/bin/pinentry-$1" >.gnupg/gpg-agent.conf &&
		gpg -qc --batch --passphrase sesame --no-symkey-cache --s2k-count 65536 notes.txt
}
