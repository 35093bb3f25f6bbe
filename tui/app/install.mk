# make install, make uninstall, make deb, make docs

PREFIX ?= /usr/local
SHARE = $(DESTDIR)$(PREFIX)/share
UNIT = $(DESTDIR)$(PREFIX)/lib/systemd/system/ward-worker.service

.PHONY: install uninstall deb docs

install: build/ward
	install -D -m 755 build/ward '$(DESTDIR)$(PREFIX)/bin/ward'
	install -D -m 644 -t '$(SHARE)/ward/themes' themes/*.ini
	for file in README.md $(call files_under,docs,*); do \
		install -D -m 644 $$file '$(SHARE)/doc/ward/'$$file || exit; \
	done
	build/ward reference man >build/ward.1
	build/ward reference bash >build/ward.bash
	build/ward reference zsh >build/ward.zsh
	sed 's|/usr/bin/ward|$(PREFIX)/bin/ward|' docs/examples/ward-worker.service >build/ward.service
	install -D -m 644 build/ward.1 '$(SHARE)/man/man1/ward.1'
	install -D -m 644 build/ward.bash '$(SHARE)/bash-completion/completions/ward'
	install -D -m 644 build/ward.zsh '$(SHARE)/zsh/$(ZSH_FOLDER)/_ward'
	install -D -m 644 build/ward.service '$(UNIT)'

# Debian's zsh looks in one folder for packages' completion, and in another under /usr/local.
ZSH_FOLDER ?= site-functions

uninstall:
	rm -rf '$(SHARE)/ward' '$(SHARE)/doc/ward'
	rm -f '$(DESTDIR)$(PREFIX)/bin/ward' '$(SHARE)/man/man1/ward.1' '$(UNIT)' \
		'$(SHARE)/bash-completion/completions/ward' '$(SHARE)/zsh/$(ZSH_FOLDER)/_ward'

DEB_ROOT := build/deb/debian/ward

# dpkg-shlibdeps and dpkg-gencontrol want a source tree, so one is made in build/deb.
deb:
	@$(INSTALL_PACKAGES) build deb
	+@$(PARALLEL_MAKE) build/ward
	rm -rf build/deb
	+$(MAKE) install PREFIX=/usr DESTDIR=$(DEB_ROOT) ZSH_FOLDER=vendor-completions
	strip $(DEB_ROOT)/usr/bin/ward
	gzip -9n $(DEB_ROOT)/usr/share/man/man1/ward.1
	install -d -m 755 $(DEB_ROOT)/DEBIAN
	cp tui/app/debian.control build/deb/debian/control
	printf 'ward (%s) unstable; urgency=low\n\n  * See the git log.\n\n -- %s  %s\n' '$(VERSION)' \
		"$$(sed -n 's/^Maintainer: //p' tui/app/debian.control)" "$$(date -R)" \
		>build/deb/debian/changelog
	cd build/deb && dpkg-shlibdeps debian/ward/usr/bin/ward && dpkg-gencontrol -Pdebian/ward
	dpkg-deb --root-owner-group --build $(DEB_ROOT) build

docs: build/ward
	build/ward reference markdown >docs/reference/commands.md
