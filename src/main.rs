//! The `tcompact` command.

fn main() -> std::process::ExitCode {
    tcompact::cli::main()
}
