fn main() -> std::process::ExitCode {
    yarnsim::main(&yarnsim::policy::Policies::default())
}
