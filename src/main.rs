//! The `waystride` command.

fn main() -> std::process::ExitCode {
    waystride::cli::main()
}
