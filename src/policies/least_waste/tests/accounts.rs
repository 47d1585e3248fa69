//! Credit and savings.

use crate::policies::least_waste::accounts::Accounts;

#[test]
fn credit_grows_by_the_slack_and_by_being_ahead_and_is_never_negative() {
    // A wait of one second for a very dear kill may use the whole credit.
    let credit = |accounts: Accounts| accounts.allowance(900.0, 1.0);
    let mut accounts = Accounts::default();
    accounts.accrue(1000, 100, 0.25, 4.0);
    assert_eq!(credit(accounts), (250 - 100) * 4);
    accounts.accrue(1000, -70, 0.0, 3.0);
    assert_eq!(credit(accounts), 600 + 70 * 3);
    accounts.accrue(1000, 1000, 0.0, 3.0);
    assert_eq!(credit(accounts), 0);
}

#[test]
fn a_kill_may_use_the_credit_in_proportion_to_its_loss_up_to_fifteen_times_the_wait() {
    let mut accounts = Accounts::default();
    accounts.accrue(0, -600, 0.0, 1.0);
    // The whole credit keeps 120 waiting for 5 s.
    assert_eq!([18.75, 37.5, 75.0, 150.0].map(|loss| accounts.allowance(loss, 5.0)), [30, 60, 120, 120]);
}

#[test]
fn savings_cover_a_loss_up_to_what_is_left_and_a_free_kill_even_when_overdrawn() {
    let mut accounts = Accounts::default();
    accounts.save(70.0);
    accounts.spend(30.0);
    assert_eq!([40.0, 41.0].map(|loss| accounts.can_afford(loss)), [true, false]);
    accounts.spend(100.0);
    assert_eq!([0.0, 1.0].map(|loss| accounts.can_afford(loss)), [true, false]);
}
