//! `scripts/slurm-sweep`, with a stand-in for `sbatch` that notes its arguments.

use crate::check::{JOB, read};
use crate::harness::{Sandbox, project_file};

const SBATCH: &str = "#!/bin/sh\necho \"${SBATCH_ARRAY_INX-unset} $*\" >> submitted\necho 17\n";

#[test]
fn an_array_of_the_users_is_for_the_shards_alone() {
    let script = project_file("scripts/slurm-sweep");
    for array in ["--array 0-3%2", "--array=0-3%2", "-a 0-3%2", "-a0-3%2", "--arr=0-3%2", "--ar 0-3%2", "-Qa0-3%2"] {
        let sandbox = Sandbox::with("s.toml", JOB);
        sandbox.write("sbatch", SBATCH);
        let ran = sandbox.shell(&format!(
            "chmod +x sbatch; unset YARNSIM; PATH=$PWD:$PATH SBATCH_ARRAY_INX=0-3 \
             '{script}' 4 out --time 5 {array} --account lab -- s.toml --vary until=1h,2h"
        ));
        assert_eq!(ran.status, 0, "{}", ran.stderr);
        let submitted = read(&sandbox, "submitted");
        let (shards, merge) = submitted.split_once('\n').unwrap();
        // Of two, sbatch takes the later.
        assert!(shards.split_once("--array 0-3 ").unwrap().1.contains("0-3%2 "), "{shards}");
        assert!(merge.starts_with("unset ") && !merge.contains("0-3") && merge.contains("afterany:17"), "{merge}");
        assert!([shards, merge].iter().all(|job| job.contains("--time 5") && job.contains("--account lab")));
    }
}
