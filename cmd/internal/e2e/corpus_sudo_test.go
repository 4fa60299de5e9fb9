package e2e

// sudo gives its command a terminal of its own, except where the command runs as the user "direct".
var sudoScenarios = []scenario{
	scene("apt-get-remove", "sudo apt-get", runs("sudo apt-get remove corpus-dummy").slow().asks(`\[Y/n\]`).hidden(),
		sends("n\n").done(1)),
	scene("rm", "sudo", runs("sudo rm -i notes.txt").asks("remove regular file").hidden(), sends("y\n").done(0)),
	scene("read-after-work", "sudo", runs(`sudo bash -c 'echo checking; sleep 2; read -p "Host name: "'`).
		asks("Host name:").hidden(), sends("web\n").done(0)),
	scene("read-direct", "sudo", runs(`sudo -u direct bash -c 'read -p "Continue? [y/N] "'`).asks("Continue").hidden(),
		sends("y\n").done(0)),
	scene("python", "sudo python3", runs("sudo python3 -q").asks(">>>").hidden(),
		sends("import time; time.sleep(2); 6*7\n").asks(">>>").hidden().printing("42"), hits("C-d").done(0)),
	scene("less", "sudo less", runs("sudo less notes.txt").shows("first note").hidden(), sends("q").done(0)),
	scene("question-after-password", "sudo", runs(`sudo -u other bash -c 'sleep 1; read -p "Proceed (y/n)? "'`).
		asksSecret("password").hidden(), sends("sesame\n").asks("Proceed").hidden(), sends("y\n").done(0)),

	scene("sleep", "sudo", runs("sudo sleep 2").done(0)),
	scene("sleep-direct", "sudo", runs("sudo -u direct sh -c 'echo Starting; sleep 2; exit 3'").done(3)),
	scene("sleep-after-password", "sudo", runs("sudo -u other sleep 2").asksSecret("password").hidden(),
		sends("sesame\n").done(0)),
	scene("sleep-under-su", "su", runs("su other -c 'sleep 2'").asksSecret("Password").hidden(),
		sends("sesame\n").done(0)),
	scene("unfinished-line", "sudo", runs(`sudo sh -c 'printf "Building the index... "; sleep 2; echo ok'`).done(0)),
	scene("progress", "sudo",
		runs(`sudo sh -c 'for n in 10 50 90; do printf "\rProgress: $n%%"; sleep 1; done'`).done(0)),
	scene("heading", "sudo", runs(`sudo sh -c 'echo "These services will be restarted:"; sleep 2'`).done(0)),
	scene("tail", "sudo", runs("sudo timeout 2 tail -f notes.txt").done(124).printing("second note")),
}
