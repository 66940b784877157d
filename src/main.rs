//! The `snell` command.

fn main() -> std::process::ExitCode {
    snell::main(std::env::args_os())
}
