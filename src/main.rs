//! The `waystride` command.

/// With the system's allocator, a large scene's ticks stall when another thread frees a snapshot.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    waystride::cli::main()
}
