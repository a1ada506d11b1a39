# Builds the C library. Everything else needs only the go command.

VERSION := 2.19.1
SOURCE := cmd/libtensorflow
LIB := dist/lib
ARCHIVE = dist/libtensorflow-$(VERSION)-tenon-$(shell go env GOOS)-$(shell go env GOARCH).tar.gz
LINKING := -Wl,-soname,libtensorflow.so.2 -Wl,--version-script=$(CURDIR)/$(SOURCE)/exports.map
HEADERS = $(shell find $(SOURCE)/include -name '*.h')
WARNINGS := -Wall -Werror

.PHONY: libtensorflow library test-libtensorflow clean

libtensorflow: library
	tar -czf $(ARCHIVE) -C dist LICENSE include lib

# All of dist but the tarball. Some bindings also link libtensorflow_framework, which has nothing to hold here.
library:
	mkdir -p $(LIB)/pkgconfig dist/build
	CGO_ENABLED=1 go build -trimpath -buildmode=c-shared -ldflags '-s -w -extldflags "$(LINKING)"' \
		-o dist/build/libtensorflow.so ./$(SOURCE)
	install dist/build/libtensorflow.so $(LIB)/libtensorflow.so.$(VERSION)
	$(CC) -shared -Wl,-soname,libtensorflow_framework.so.2 -o $(LIB)/libtensorflow_framework.so.$(VERSION) -x c /dev/null
	for name in libtensorflow.so libtensorflow_framework.so; do \
		ln -sf $$name.$(VERSION) $(LIB)/$$name.2 && ln -sf $$name.2 $(LIB)/$$name; \
	done
	rm -rf dist/include
	cp -R $(SOURCE)/include LICENSE dist
	cp $(SOURCE)/tensorflow.pc $(LIB)/pkgconfig

# ONLY picks tests by a part of their names, and CYCLES sets the length of those that look for leaks.
test-libtensorflow: library
	@$(CC) -std=c99 -pedantic $(WARNINGS) -fsyntax-only -Idist/include -x c $(HEADERS)
	@$(CXX) -std=c++11 -pedantic $(WARNINGS) -fsyntax-only -Idist/include -x c++ $(HEADERS)
	$(CC) -std=gnu11 -D_GNU_SOURCE -g $(WARNINGS) -pthread -o dist/build/ctest $(SOURCE)/ctest/*.c \
		-Idist/include -L$(LIB) -ltensorflow -ldl -lm -Wl,-rpath,'$$ORIGIN/../lib'
	$(CC) -std=gnu11 -D_GNU_SOURCE -g $(WARNINGS) -shared -fPIC -o dist/build/bundle.so $(SOURCE)/ctest/plugins/bundle.c \
		-Idist/include
	dist/build/ctest $(ONLY)

clean:
	rm -rf dist
