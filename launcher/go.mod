module harnest/launcher

go 1.19
