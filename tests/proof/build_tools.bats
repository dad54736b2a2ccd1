#!/usr/bin/env bats
# Real build tools, a browser and version control give the same results in gym as on the host.
# shellcheck disable=SC2016 # The scripts expand the dollars.

bats_load_library proof.bash

@test "make builds with a large archive, and after a merge the host builds just what is stale" {
    put .gitignore '*.[oa]' app
    put word.c 'char word[12 << 20] = "proof";'
    put main.c '#include <stdio.h>' 'extern char word[];' 'int main(void) { puts(word); }'
    put Makefile 'app: main.o libword.a' $'\t$(CC) -o $@ $^' 'libword.a: word.o' $'\t$(AR) rc $@ $^'
    git_init
    run -0 --separate-stderr in_gym 'make -sj2; ./app; make -q'
    assert_equal "$output" proof
    gym merge -n s --ignored
    make -q
    assert_equal "$(./app)" proof

    in_gym 'make -sB; sed -i s/puts.word/puts\(word+1/ main.c'
    gym merge -n s --ignored
    make -s
    assert_equal "$(./app)" roof
}

@test "Vite builds the same files" {
    use_npm_program vite vite/bin/vite.js
    put .gitignore dist node_modules
    put index.html '<script type="module" src="/main.js"></script>'
    put main.js 'import "./style.css"' 'document.title = "proof"'
    put style.css 'body { color: red }'
    git_init
    local script='vite build >&2; find dist -type f | sort | xargs sha256sum' expected
    expected=$(on_host "$script")
    rm -r dist
    assert_contains "$expected" dist/assets/index-
    gives_the_same "$script" "$expected"
}

@test "Playwright drives the system's Chromium on the project's own server" {
    only_in_soak
    need_command chromium
    need_tools PROOF_NPM_TOOLS
    mkdir node_modules
    cp -r "$PROOF_NPM_TOOLS/node_modules/playwright-core" node_modules
    put .gitignore node_modules
    put test.mjs 'import { chromium } from "playwright-core"' \
        'import { createServer } from "http"' \
        'const server = createServer((_, out) => out.end("<script>document.title = 6 * 7</script>"))' \
        'server.listen(3000)' \
        "const browser = await chromium.launch({ executablePath: '$(command -v chromium)' })" \
        'const page = await browser.newPage()' 'await page.goto("http://localhost:3000/")' \
        'console.log(await page.title())' 'await browser.close()' 'server.close()'
    git_init
    run -0 --separate-stderr in_gym 'node test.mjs'
    assert_equal "$output" 42
    run -0 --separate-stderr on_host 'node test.mjs'
    assert_equal "$output" 42
}

@test "current git commits, rebases and stashes as the user, with either kind of refs" {
    use_conda CONDA_TOOLS
    local format
    for format in files reftable; do
        mkdir "$SCRATCH/$format"
        cd "$SCRATCH/$format"
        git init -q --ref-format "$format"
        put a
        git add a
        git commit -qm "First commit"
        gives_the_same 'git switch -qc topic; echo b >b; git add b; git commit -qm B
            git switch -q main; echo c >>a; git stash -q; git stash pop -q; git commit -qam C
            git rebase -q main topic; git fsck --no-dangling; git log --format="%s %an" | xargs' \
            "B Tester C Tester First commit Tester"
        gym discard -n s -y --now
    done
}

@test "jj records a change, and the host's repository is whole after the merge" {
    use_conda CONDA_TOOLS
    put a
    git_init
    put "$HOME/.config/jj/config.toml" '[user]' 'name = "Tester"' 'email = "tester@example.org"'
    jj git init --colocate --quiet
    local script='echo b >b; jj commit -m B; jj log -Gr @- -T "description.first_line()"'
    run -0 --separate-stderr in_gym "$script; jj log -Gr @- -T '\" \" ++ committer.name()'"
    assert_equal "$output" "B Tester"
    gym merge -n s --ignored
    assert_file b b
    run -0 --separate-stderr on_host "$script"
    assert_equal "$output" B
}
