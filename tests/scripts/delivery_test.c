/* Each way to get onset, from its sources to a first study, as a user without root. */
#include "tests/support/harness.h"

TestSuite(scripts_delivery, .init = harness_enter, .fini = harness_leave, .timeout = 600);

/* Without optimisation the build is quicker, and makes the same set of files. */
#define MAKE "make -s -j2 CFLAGS=-O0 "

/* Runs a script in ./home, with nothing of the checkout in its environment. */
static const char *as_user(const char *script)
{
	return ok("if [ $(id -u) = 0 ]; then chown -R 4242:4242 home;"
		  "drop='setpriv --reuid 4242 --regid 4242 --clear-groups'; fi;"
		  "cd home; $drop env -i HOME=$PWD PATH=/usr/bin:/bin sh -e <<'END'\n%s\nEND",
		  script);
}

static void unpack_archive(void)
{
	require("[ $(id -u) != 0 ] || setpriv --reuid 4242 --regid 4242 --clear-groups true",
		"a user other than root");
	ok("mkdir home; cp $SOURCE/tests/scripts/first-study home;"
	   "make -s -C $SOURCE dist BUILD=$PWD; tar -C home -xf onset-*.tar.gz; mv onset-*.gz "
	   "home");
}

static void install_from_archive_without_git(void)
{
	as_user("mkdir bin; printf '#!/bin/sh\\ntouch ~/used-git; exit 127\\n' >bin/git;"
		"chmod +x bin/git; PATH=$HOME/bin:$PATH; cd onset-*/; test ! -e .git\n" MAKE
		"install dist PREFIX=$HOME/first\n"
		"cmp build/onset-*.tar.gz ../onset-*.tar.gz\n"
		"cd; mv onset-*/ origin; mv first moved; test ! -e used-git");
	expect_text(as_user("./first-study ~/moved/bin/onset"), "one\ntwo");
}

/* The clone takes the archive's objects over, which saves a build. */
Test(scripts_delivery, an_archive_a_clone_and_its_package)
{
	const char *fields;

	require_program("git");
	require_program("dpkg-shlibdeps");
	unpack_archive();
	install_from_archive_without_git();
	as_user("cd origin; git init -q; git add -A;"
		"git -c maintenance.auto=false -c user.name=test -c user.email=test@example.org "
		"commit -qm sources;"
		"cd; git clone -q file://$HOME/origin clone; mv origin/build clone; rm -rf origin;"
		"find clone/build -name requirements-met -o -name '*.o' | xargs touch\n" MAKE
		"-C clone install PREFIX=$HOME/local\n"
		"" MAKE "-C clone deb; mv clone/build/*.deb .;"
		"rm -rf clone");
	expect_text(as_user("./first-study ~/local/bin/onset; rm -r local"), "one\ntwo");
	expect_text(as_user("dpkg-deb -x *.deb root; ./first-study ~/root/usr/bin/onset"),
		    "one\ntwo");
	ok("cd home; dpkg-deb -e *.deb control; cd root; md5sum --quiet -c ../control/md5sums");
	expect_text(ok("dpkg-deb -c home/*.deb | cut -d ' ' -f 2 | sort -u"), "root/root");
	fields = ok("dpkg-deb -f home/*.deb Depends Built-Using");
	expect_within(fields, "libzydis");
	expect_within(fields, "libdw");
	expect_within(fields, "liburing (= ");
	expect_within(fields, "libstb (= ");
}
