/* `make install` and what it puts in place, from the build that the other tests use. */
#include "tests/support/harness.h"

SHELL_SUITE(scripts_install);

#define MAKE "make -s -C \"$SOURCE\" BUILD=\"$BUILD\" "
#define COMPLETE "python3 $SOURCE/tests/tools/terminal.py complete "
/* Defines `look_up`, and lists the commands in $commands. */
#define WITH_COMPLETION                                                                            \
	". $BUILD/onset.bash; _onset_look_up ''; commands=${choices#help }; test -n "              \
	"\"$commands\";"

Test(scripts_install, uninstall_removes_what_install_put_and_nothing_else)
{
	const char *places = "DESTDIR=\"$PWD/it's a stage\" PREFIX='/opt/my \"tools\"'";

	ok("umask 077;" MAKE "install %s; ln -s \"$PWD\"/it*/opt/my* root", places);
	expect_text(ok("cd root; find . -type f ! -path './share/doc/*' ! -name 'onset-*' | sort"),
		    "./bin/onset\n./include/onset.h\n./lib/libonset.a\n"
		    "./lib/onset/libonset-prepare.so\n./lib/onset/libonset-probe.so\n"
		    "./lib/pkgconfig/onset.pc\n./share/bash-completion/completions/onset\n"
		    "./share/man/man1/onset.1");
	expect_text(ok("find root/ ! -perm -o=r"), "");
	ok("root/bin/onset-prefetch none true; test -x root/bin/onset-wrap; test -s "
	   "root/share/doc/onset/docs/installing.md;"
	   "touch root/bin/onset-other root/lib/onset/mine;" MAKE "uninstall %s",
	   places);
	expect_text(ok("cd root; find . -type f -o -name 'onset*' | sort"),
		    "./bin/onset-other\n./lib/onset\n./lib/onset/mine");
}

Test(scripts_install, a_tilde_that_the_shell_left_alone_means_home)
{
	ok("HOME=$PWD " MAKE "install 'PREFIX=~/local'; test -x local/bin/onset");
}

Test(scripts_install, a_place_that_cannot_be_written_is_an_error)
{
	expect_failure(run("touch file;" MAKE "install PREFIX=$PWD/file"), 2,
		       "cannot install under");
}

Test(scripts_install, a_moved_tree_works_in_a_home_with_a_space)
{
	ok(MAKE "install PREFIX=$PWD/first; mkdir 'my home'; mv first 'my home/local';"
		"export HOME=\"$PWD/my home\" TMPDIR=$PWD; unset XDG_CACHE_HOME;"
		"printf '#include <onset.h>\\nint main(void) { onset_mark(\"here\"); }' >app.c;"
		"eval cc app.c -o app \"$(PKG_CONFIG_PATH=$HOME/local/lib/pkgconfig "
		"pkg-config --cflags --libs onset)\";"
		"ln -s \"$HOME/local/bin/onset\" link; ./link record ./app");
	expect_text(query(".processes[0] | [.marks[0].name, .call_count > 0]"), "[\"here\",true]");
}

Test(scripts_install, the_man_page_has_every_word_of_every_help)
{
	require_program("groff");
	expect_text(ok("groff -man -ww -z $BUILD/onset.1 2>&1"), "");
	ok(WITH_COMPLETION
	   "groff -man -Tascii -P-cbou -rLL=999n $BUILD/onset.1 | tr -s ' \\n' ' ' >page;"
	   "for c in $commands; do words=$(onset $c --help | tr -s ' \\n' ' ' | tr -d '`' | "
	   "sed 's/^usage: //; s/ example: / Example: /'); grep -qF -e \"$words\" page; done;"
	   "grep -q 'onset-wrap add' page; grep -q 'onset-prefetch LIST COMMAND .ARG' page");
}

Test(scripts_install, the_completion_knows_every_option_in_the_help)
{
	expect_text(ok(WITH_COMPLETION
		       "for c in $commands; do _onset_look_up $c; for option in --help $(onset $c "
		       "--help | sed -n 's/^  \\(-.\\), \\(--[a-z-]*\\).*/\\1 \\2/p; s/^  "
		       "\\(--[a-z-]*\\).*/\\1/p');"
		       "do case \" $options\" in *\" $option \"*) echo known ;; "
		       "*) echo $c $option ;; esac; done; done | sort -u"),
		    "known");
}

/* A command names the values that it takes when it refuses one. */
Test(scripts_install, the_completion_offers_exactly_the_values_that_a_command_takes)
{
	expect_text(
		ok(WITH_COMPLETION
		   "says() { onset \"$@\" 2>&1 || [[ $? =~ ^(2|125)$ ]]; };"
		   "takes() { [[ $(says \"$@\" --help) != *'onset: error'* ]]; };"
		   "for c in $commands; do _onset_look_up $c; for option in $options; do "
		   "_onset_look_up \"$c $option\" || continue;"
		   "if takes $c $option zzz; then [ -z \"$choices\" ] || echo $c $option zzz; "
		   "continue; fi;"
		   "for word in $choices $(says $c $option zzz | sed -n 's/.* takes //p' | "
		   "tr -c a-z- ' '); do taken=yes listed=yes; takes $c $option $word || taken=no;"
		   "[[ \" $choices \" == *\" $word \"* ]] || listed=no;"
		   "[ $taken = $listed ] && echo agrees || echo $c $option $word; "
		   "done; done; done | sort -u"),
		"agrees");
}

static void expect_completions(const char *script)
{
	expect_text(
		ok("touch some.onset;" COMPLETE "%s 'onset rec' 'onset record --wait' "
		   "'onset order --linker g' 'onset order --linker=b' 'onset record -e calls,f' "
		   "'onset show som' 'onset record -o som' 'onset record -r 2 calls-st' "
		   "'onset span x -- calls-st' 'onset cache cl' 'onset cache list cl' "
		   "'onset help doc' 'onset-prefetch som' 'onset-prefetch list calls-st'",
		   script),
		"onset record\nonset record --wait-all\nonset order --linker gold\n"
		"onset order --linker=bfd\nonset record -e calls,faults\nonset show some.onset\n"
		"onset record -o some.onset\nonset record -r 2 calls-static\n"
		"onset span x -- calls-static\nonset cache clear\nonset cache list cl\n"
		"onset help doctor\nonset-prefetch some.onset\nonset-prefetch list calls-static");
}

Test(scripts_install, bash_completes_at_a_terminal)
{
	require_program("python3");
	expect_completions("$BUILD/onset.bash");
}

Test(scripts_install, it_does_so_with_the_bash_completion_package_too)
{
	require("command -v python3 && test -r /usr/share/bash-completion/bash_completion",
		"python3 and bash-completion");
	ok("cat /usr/share/bash-completion/bash_completion $BUILD/onset.bash >both");
	expect_completions("./both");
}
