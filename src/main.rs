/// A large cluster's records are scattered over hundreds of MB. This allocator asks Linux for huge pages, which makes
/// each visit to one cheaper.
#[cfg(all(feature = "mimalloc", target_os = "linux"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    yarnsim::main(&yarnsim::policy::Policies::default())
}
