# Turns a script into a C string, without its comments and indentation.
s/^ *//
/^#/d
/^$/d
s/[\\"?]/\\&/g
s/.*/"&\\n"/
