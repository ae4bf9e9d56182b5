# The compiler, libraries and linters, all from the prefixes that install.sh fills.
