all: compile link
compile:
	sleep 1
link:
	@printf "Linking: "; sleep 2; false
