//! `quadriga completions`.

use crate::sandbox::{Ran, Sandbox};

#[test]
fn bash_completes_commands_flags_and_choices() {
    let sandbox = Sandbox::new();
    let completed = |words: &str| {
        let script = format!(
            "source <(\"$0\" completions bash)
            COMP_WORDS=(quadriga {words}) COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _quadriga quadriga \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"
            echo -n \"${{COMPREPLY[*]}}\""
        );
        Ran::of(&mut sandbox.wrapped(&["bash", "-c", &script], "")).expect(0, &[]).stdout
    };
    assert_eq!(completed("so"), "solve");
    assert_eq!(completed("solve --device-"), "--device-memory");
    assert_eq!(completed("solve --method ch"), "cholesky");
}

#[test]
fn each_shell_gets_a_script_and_another_gets_the_choices() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = sandbox.run(&format!("completions {shell}")).expect(0, &[]).stdout;
        assert!(script.contains("selftest") && script.contains("max-iter"), "{shell}");
        assert_eq!(sandbox.run(&format!("completions {shell} --json")).json()["script"], script);
    }
    sandbox.run("completions csh").expect(2, &["csh", "bash, elvish, fish"]);
}
